package format4

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"
)

// convertJobs turns the queue's merge groups into subjects, and deletes the jobs that wait. What a pull request is owed is in its row.
// River does not delete a job that a killed worker left running; it later discards it, as of a kind that has no worker.
func convertJobs(ctx context.Context, tx *sql.Tx, queue riverdriver.Driver[*sql.Tx]) error {
	const most = 10_000 // River's limit for one call.
	client, err := river.NewClient(queue, &river.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	unfinished := []rivertype.JobState{rivertype.JobStateAvailable, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled}
	groups, err := client.JobListTx(ctx, tx, river.NewJobListParams().Kinds("merge_group").States(unfinished...).First(most))
	if err != nil {
		return err
	}
	for _, job := range groups.Jobs {
		if err := convertMergeGroup(ctx, tx, job.EncodedArgs); err != nil {
			return err
		}
	}
	_, err = client.JobDeleteManyTx(ctx, tx, river.NewJobDeleteManyParams().Kinds("merge_group", "pull").States(unfinished...).First(most))
	return err
}

func convertMergeGroup(ctx context.Context, tx *sql.Tx, encoded []byte) error {
	var args struct {
		Repo struct {
			ID, Installation int64
			Owner, Name      string
		}
		Group struct {
			Base, Head string
			Pull       int64
			RepoURL    string `json:"repo_url"`
		}
	}
	if err := json.Unmarshal(encoded, &args); err != nil {
		return err
	}
	repo, group := args.Repo, args.Group
	_, err := tx.ExecContext(ctx, `INSERT INTO repositories (id, installation_id, owner, name, web_url) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		repo.ID, repo.Installation, repo.Owner, repo.Name, group.RepoURL)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO subjects (repo_id, kind, name, pull, head_sha, base_sha, due_at) VALUES ($1, 'merge-group', $2, $3, $4, $5, 1) ON CONFLICT DO NOTHING`,
		repo.ID, "merge-group "+group.Head, nullable(group.Pull), group.Head, group.Base)
	return err
}
