package pipeline

import (
	"database/sql"
	"path/filepath"
	"testing"
)

func TestADatabaseIsMadeOnlyOutsideGitLabAndNeverMigrated(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sweepbot.db")
	open := func(pipeline string) error {
		chain := Chain{Env: Environment{databaseVariable: file}, state: State{Pipeline: pipeline}}
		return chain.checkDatabase(t.Context())
	}
	expectError(t, "a new file in GitLab", open("7"), "a SQLite file that exists")
	expectError(t, "a new file elsewhere", open(""), "")
	expectError(t, "that file in GitLab", open("7"), "")

	db, err := sql.Open("sqlite", file)
	expectError(t, "opening", err, "")
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `DELETE FROM goose_db_version WHERE version_id > 1`)
	expectError(t, "making it look old", err, "")
	expectError(t, "an older release's", open("7"), "upgrade the server first")
}
