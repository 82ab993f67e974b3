package pipeline

import (
	"context"
	"errors"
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
	db, err := store.OpenCurrent(ctx, location)
	if errors.Is(err, store.ErrOutdated) {
		// Migrating it would pull it away from under the server that uses it.
		return nil, fmt.Errorf("the database of %s is of an older release than this bot; upgrade the server first, or with none run bot results export once", databaseVariable)
	}
	if err != nil {
		db, err = store.Open(ctx, location) // It may be new.
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the database of %s: %w", databaseVariable, err)
	}
	return db, nil
}
