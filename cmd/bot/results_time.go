package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// commitTime is a time as people type it, or as git prints it. With no zone it is in UTC.
type commitTime struct{ time.Time }

var timeLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00",
	"2006-01-02T15:04",
	"2006-01-02 15:04:05 -0700", // git's --date=iso and %ci
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05 UTC",
	time.DateTime,
	"2006-01-02 15:04",
	time.DateOnly,
	"Mon Jan 2 15:04:05 2006 -0700",  // git's default
	"Mon Jan 2 15:04:05 2006",        // --date=local
	"Mon, 2 Jan 2006 15:04:05 -0700", // --date=rfc and %cD
}

// Fewer digits may be a date such as 20260105, and more may be milliseconds.
var secondsSince1970 = regexp.MustCompile(`^@?(\d{10})( [+-]\d{4})?$`)

func (c *commitTime) UnmarshalText(text []byte) error {
	written := strings.Join(strings.Fields(string(text)), " ")
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, written); err == nil {
			c.Time = parsed
			return nil
		}
	}
	if m := secondsSince1970.FindStringSubmatch(written); m != nil {
		seconds, err := strconv.ParseInt(m[1], 10, 64)
		c.Time = time.Unix(seconds, 0)
		return err
	}
	return fmt.Errorf("%q is not a time; give one such as 2026-01-05 or 2026-01-05T09:30:00Z, or what git log -1 --format=%%cI prints", text)
}
