package pipeline

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"sweepbot/internal/store"
)

// opening keeps chains that run side by side from both making a new SQLite file's tables.
var opening sync.Mutex

// openDatabase refuses what SQLite would take for the name of a new file, in which results would be lost.
func (c *Chain) openDatabase(ctx context.Context) (*store.Store, error) {
	location := c.Env[databaseVariable]
	if !strings.Contains(location, "://") {
		_, err := os.Stat(location)
		if err != nil && (c.state.Pipeline != "" || strings.Contains(location, "=")) {
			return nil, fmt.Errorf("%s must be a postgres:// URL, or a SQLite file that exists on the runner", databaseVariable)
		}
	}
	opening.Lock()
	defer opening.Unlock()
	db, err := store.Open(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database of %s: %w", databaseVariable, err)
	}
	return db, nil
}
