package main

import (
	"fmt"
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
	"Mon, 2 Jan 2006 15:04:05 -0700", // --date=rfc and %cD
}

// UnmarshalText also takes seconds since 1970, with or without git's zone after them.
func (c *commitTime) UnmarshalText(text []byte) error {
	fields := strings.Fields(string(text))
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, strings.Join(fields, " ")); err == nil {
			c.Time = parsed
			return nil
		}
	}
	// Fewer digits may be a date such as 20260105, and more may be milliseconds.
	const digitsOfSeconds = 10
	if len(fields) > 0 && len(fields) <= 2 && len(fields[0]) == digitsOfSeconds {
		if seconds, err := strconv.ParseInt(fields[0], 10, 64); err == nil {
			c.Time = time.Unix(seconds, 0)
			return nil
		}
	}
	return fmt.Errorf("%q is not a time; give one such as 2026-01-05 or 2026-01-05T09:30:00Z, or what git log -1 --format=%%cI prints", text)
}
