-- Times are milliseconds since 1970, and 0 for none. {{id}} is each database's form of a generated key.

ALTER TABLE pulls RENAME TO old_pulls;
ALTER TABLE requests RENAME TO old_requests;
ALTER TABLE sweeps RENAME TO old_sweeps;
ALTER TABLE runs RENAME TO old_runs;
ALTER TABLE waivers RENAME TO old_waivers;
ALTER TABLE repositories RENAME TO old_repositories;
ALTER TABLE looks RENAME TO delivery_scans;

-- Nothing from before commands_since is taken for a command. The *_seen times
-- are the platform's own: those of the newest things that a sync has seen.
CREATE TABLE repositories (
    id              BIGINT PRIMARY KEY,
    installation_id BIGINT NOT NULL,
    owner           TEXT NOT NULL,
    name            TEXT NOT NULL,
    web_url         TEXT NOT NULL DEFAULT '',
    private         BOOLEAN NOT NULL DEFAULT FALSE,
    removed         BOOLEAN NOT NULL DEFAULT FALSE,
    known_since     BIGINT NOT NULL DEFAULT 0,
    commands_since  BIGINT NOT NULL DEFAULT 0,
    seen_at         BIGINT NOT NULL DEFAULT 0,
    link_cutoffs    TEXT NOT NULL DEFAULT 'null',
    pulls_seen      BIGINT NOT NULL DEFAULT 0,
    comments_seen   BIGINT NOT NULL DEFAULT 0,
    runs_seen       BIGINT NOT NULL DEFAULT 0,
    own_runs_seen   BIGINT NOT NULL DEFAULT 0,
    ready_seen      BIGINT NOT NULL DEFAULT 0,
    tip_seen        TEXT NOT NULL DEFAULT ''
);

-- Each name that a repository has had, in lower case, and the repository that had it last.
CREATE TABLE repository_names (
    name    TEXT PRIMARY KEY,
    repo_id BIGINT NOT NULL REFERENCES repositories (id)
);

-- A subject is what one worker leases: a pull request, a merge group or a repository.
-- It is due from due_at on. The generations tell a worker whether an event came while it worked.
CREATE TABLE subjects (
    id                  {{id}},
    repo_id             BIGINT NOT NULL REFERENCES repositories (id),
    kind                TEXT NOT NULL,
    name                TEXT NOT NULL,
    pull                BIGINT,
    head_sha            TEXT NOT NULL DEFAULT '',
    base_sha            TEXT NOT NULL DEFAULT '',
    pushed_at           BIGINT NOT NULL DEFAULT 0,
    created_at          BIGINT NOT NULL DEFAULT 0,
    checked_sha         TEXT NOT NULL DEFAULT '',
    checked_state       TEXT NOT NULL DEFAULT '',
    base_branch         TEXT NOT NULL DEFAULT '',
    generation          BIGINT NOT NULL DEFAULT 0,
    check_generation    BIGINT NOT NULL DEFAULT 1,
    checked_generation  BIGINT NOT NULL DEFAULT 0,
    baseline_generation BIGINT NOT NULL DEFAULT 0,
    compared_generation BIGINT NOT NULL DEFAULT 0,
    rechecks            BIGINT NOT NULL DEFAULT 0,
    due_at              BIGINT,
    owed                BOOLEAN NOT NULL DEFAULT TRUE,
    paused_until        BIGINT NOT NULL DEFAULT 0,
    failures            BIGINT NOT NULL DEFAULT 0,
    lease_holder        TEXT NOT NULL DEFAULT '',
    lease_until         BIGINT NOT NULL DEFAULT 0,
    -- The queue's job that waits for it, when that was last seen to wait, and the replica that made it.
    job_id              BIGINT,
    job_seen_at         BIGINT NOT NULL DEFAULT 0,
    dispatcher          TEXT NOT NULL DEFAULT '',
    UNIQUE (repo_id, name)
);
CREATE INDEX subjects_due ON subjects (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX subjects_with_job ON subjects (job_seen_at) WHERE job_id IS NOT NULL;
CREATE INDEX subjects_by_head ON subjects (repo_id, head_sha);
CREATE INDEX subjects_by_checked ON subjects (repo_id, checked_sha);

-- What each open pull request's checks say. A commit shows the worst of them.
CREATE TABLE check_verdicts (
    subject_id BIGINT NOT NULL REFERENCES subjects (id),
    name       TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    severity   BIGINT NOT NULL,
    PRIMARY KEY (subject_id, name)
);
CREATE INDEX check_verdicts_by_commit ON check_verdicts (commit_sha);

-- What a person has asked for: a comment, a review, a label, a button or a push.
CREATE TABLE requests (
    subject_id   BIGINT NOT NULL REFERENCES subjects (id),
    source       TEXT NOT NULL,
    kind         TEXT NOT NULL,
    comment_id   BIGINT NOT NULL,
    actor        TEXT NOT NULL,
    body         TEXT NOT NULL,
    head_sha     TEXT NOT NULL,
    known_head   TEXT NOT NULL,
    asked_at     BIGINT NOT NULL,
    received_at  BIGINT NOT NULL,
    acknowledged BOOLEAN NOT NULL DEFAULT FALSE,
    answered     BOOLEAN NOT NULL DEFAULT FALSE,
    decided      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (subject_id, source)
);

-- Runs that the repository has started by itself, and that may be adopted.
CREATE TABLE own_runs (
    subject_id  BIGINT NOT NULL REFERENCES subjects (id),
    backend     TEXT NOT NULL,
    external_id BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    workflow    TEXT NOT NULL,
    head_sha    TEXT NOT NULL,
    base_sha    TEXT NOT NULL DEFAULT '',
    actor       TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    failing_since BIGINT NOT NULL DEFAULT 0,
    done        BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (subject_id, backend, external_id, attempt)
);
CREATE INDEX own_runs_waiting ON own_runs (backend, external_id) WHERE NOT done;

CREATE TABLE waivers (
    subject_id BIGINT NOT NULL REFERENCES subjects (id),
    source     TEXT NOT NULL,
    actor      TEXT NOT NULL,
    asked_at   BIGINT NOT NULL,
    label      TEXT NOT NULL,
    reason     TEXT NOT NULL,
    findings   TEXT NOT NULL,
    PRIMARY KEY (subject_id, source)
);

-- Lists of text, the dropped and added jobs and the comparison are JSON.
CREATE TABLE sweeps (
    id                 {{id}},
    repo_id            BIGINT NOT NULL,
    subject_id         BIGINT NOT NULL REFERENCES subjects (id),
    number             BIGINT NOT NULL,
    pull               BIGINT,
    parent_id          BIGINT REFERENCES sweeps (id),
    source             TEXT NOT NULL,
    command            TEXT NOT NULL,
    requester          TEXT NOT NULL,
    requested_at       BIGINT NOT NULL,
    head_sha           TEXT NOT NULL,
    priority           BIGINT NOT NULL DEFAULT 0,
    backend            TEXT NOT NULL,
    purpose            TEXT NOT NULL,
    commit_sha         TEXT NOT NULL,
    base_sha           TEXT NOT NULL,
    base_unknown       BOOLEAN NOT NULL DEFAULT FALSE,
    stacked            BOOLEAN NOT NULL,
    base_can_run       BOOLEAN NOT NULL,
    forced             BOOLEAN NOT NULL,
    max_retries        BIGINT NOT NULL,
    jobs               BIGINT NOT NULL,
    gpu_hours          DOUBLE PRECISION NOT NULL,
    nanoseconds        BIGINT NOT NULL,
    learnt_jobs        BIGINT NOT NULL,
    samples            BIGINT NOT NULL,
    saved_gpu_hours    DOUBLE PRECISION NOT NULL,
    warnings           TEXT NOT NULL,
    left_out           TEXT NOT NULL,
    dropped            TEXT NOT NULL,
    added              TEXT NOT NULL DEFAULT 'null',
    created_at         BIGINT NOT NULL,
    quiet              BOOLEAN NOT NULL,
    status             TEXT NOT NULL,
    holds_slot         BOOLEAN NOT NULL,
    -- Its turn in the repository's queue, while it is in it.
    queue_turn         BIGINT,
    repeats            BIGINT NOT NULL,
    approval_reasons   TEXT NOT NULL,
    over_daily_budget  BOOLEAN NOT NULL,
    held_again_at      BIGINT NOT NULL,
    approved_by        TEXT NOT NULL,
    checked_head       TEXT NOT NULL,
    cancel_reason      TEXT NOT NULL,
    retry_requested_at BIGINT NOT NULL,
    active_since       BIGINT NOT NULL,
    ended_at           BIGINT NOT NULL,
    verdict            TEXT NOT NULL,
    comparison         TEXT NOT NULL DEFAULT '{}',
    -- How far a confirmation or a bisect has come, as JSON.
    inquiry            TEXT NOT NULL DEFAULT 'null',
    UNIQUE (subject_id, number),
    UNIQUE (subject_id, source)
);
CREATE INDEX sweeps_in_queue ON sweeps (repo_id, queue_turn) WHERE queue_turn IS NOT NULL;
CREATE INDEX sweeps_holding_slots ON sweeps (repo_id) WHERE holds_slot;

-- spec_detail and detail are JSON that only the backend reads. digest stands for the row and its tasks.
CREATE TABLE runs (
    sweep_id         BIGINT NOT NULL REFERENCES sweeps (id),
    position         BIGINT NOT NULL,
    repo_id          BIGINT NOT NULL,
    backend          TEXT NOT NULL,
    number           BIGINT NOT NULL,
    round            BIGINT NOT NULL DEFAULT 0,
    probe            TEXT NOT NULL DEFAULT 'null',
    status           TEXT NOT NULL,
    note             TEXT NOT NULL DEFAULT '',
    workflow         TEXT NOT NULL DEFAULT '',
    branch           TEXT NOT NULL DEFAULT '',
    inputs           TEXT NOT NULL DEFAULT 'null',
    token_input      TEXT NOT NULL DEFAULT '',
    rerun_after      BIGINT NOT NULL DEFAULT 0,
    after_tasks      TEXT NOT NULL DEFAULT 'null',
    label            TEXT NOT NULL DEFAULT '',
    spec_detail      TEXT NOT NULL DEFAULT '',
    token            TEXT NOT NULL DEFAULT '',
    external_id      BIGINT,
    resent           BOOLEAN NOT NULL DEFAULT FALSE,
    jobs             BIGINT NOT NULL DEFAULT 0,
    gpu_hours        DOUBLE PRECISION NOT NULL DEFAULT 0,
    created_at       BIGINT NOT NULL DEFAULT 0,
    admitted_at      BIGINT NOT NULL DEFAULT 0,
    sent_at          BIGINT NOT NULL DEFAULT 0,
    auto_retries     BIGINT NOT NULL DEFAULT 0,
    results_digest   TEXT NOT NULL DEFAULT '',
    outdated         BOOLEAN NOT NULL DEFAULT FALSE,
    cancelling       BOOLEAN NOT NULL DEFAULT FALSE,
    cancelled_groups TEXT NOT NULL DEFAULT 'null',
    cancel_sent_at   BIGINT NOT NULL DEFAULT 0,
    url              TEXT NOT NULL DEFAULT '',
    attempt          BIGINT NOT NULL DEFAULT 0,
    conclusion       TEXT NOT NULL DEFAULT '',
    jobs_done        BIGINT NOT NULL DEFAULT 0,
    jobs_total       BIGINT NOT NULL DEFAULT 0,
    failed_jobs      TEXT NOT NULL DEFAULT 'null',
    flaky_jobs       TEXT NOT NULL DEFAULT 'null',
    problems         TEXT NOT NULL DEFAULT 'null',
    gap              TEXT NOT NULL DEFAULT '',
    unmatched        TEXT NOT NULL DEFAULT 'null',
    wrong_code       TEXT NOT NULL DEFAULT '',
    unwanted_groups  TEXT NOT NULL DEFAULT 'null',
    detail           TEXT NOT NULL DEFAULT '',
    observed_at      BIGINT NOT NULL DEFAULT 0,
    run_event_at     BIGINT NOT NULL DEFAULT 0,
    job_event_at     BIGINT NOT NULL DEFAULT 0,
    gap_since        BIGINT NOT NULL DEFAULT 0,
    errors           BIGINT NOT NULL DEFAULT 0,
    retry_at         BIGINT NOT NULL DEFAULT 0,
    missing_since    BIGINT NOT NULL DEFAULT 0,
    last_error       TEXT NOT NULL DEFAULT '',
    digest           TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (sweep_id, position)
);
-- Only one run follows a run of a platform.
CREATE UNIQUE INDEX runs_one_owner ON runs (backend, external_id, repo_id) WHERE status <> 'replaced';
-- Without a token, two unresolved sends on one branch could not be told apart.
CREATE UNIQUE INDEX runs_one_send_without_token ON runs (repo_id, branch) WHERE status = 'sending' AND token = '' AND rerun_after = 0;
CREATE INDEX runs_by_status ON runs (status, repo_id);
CREATE INDEX runs_by_admission ON runs (repo_id, admitted_at);

CREATE TABLE tasks (
    sweep_id             BIGINT NOT NULL,
    run_position         BIGINT NOT NULL,
    position             BIGINT NOT NULL,
    task_id              TEXT NOT NULL,
    kind                 TEXT NOT NULL,
    config_key           TEXT NOT NULL,
    label                TEXT NOT NULL,
    runner               TEXT NOT NULL,
    concurrency          BIGINT NOT NULL,
    group_name           TEXT NOT NULL,
    job                  BIGINT NOT NULL,
    gpu_hours            DOUBLE PRECISION NOT NULL,
    fingerprint          TEXT NOT NULL,
    own_fingerprint      TEXT NOT NULL,
    bare_fingerprint     TEXT NOT NULL DEFAULT '',
    shared_fingerprint   TEXT NOT NULL,
    fallback_fingerprint TEXT NOT NULL,
    status               TEXT NOT NULL,
    node                 TEXT NOT NULL,
    altered              BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (sweep_id, run_position, position),
    FOREIGN KEY (sweep_id, run_position) REFERENCES runs (sweep_id, position)
);

-- The tasks that a sweep leaves to another of the same subject.
CREATE TABLE reuses (
    sweep_id       BIGINT NOT NULL REFERENCES sweeps (id),
    position       BIGINT NOT NULL,
    task_id        TEXT NOT NULL,
    kind           TEXT NOT NULL,
    group_name     TEXT NOT NULL,
    from_sweep     BIGINT NOT NULL,
    running        BOOLEAN NOT NULL,
    PRIMARY KEY (sweep_id, position)
);

-- One comment of ours: a fixed text, or a sweep's summary. It is open while it may have to be written.
CREATE TABLE replies (
    id         {{id}},
    subject_id BIGINT NOT NULL REFERENCES subjects (id),
    source     TEXT NOT NULL,
    body       TEXT NOT NULL DEFAULT '',
    sweep_id   BIGINT UNIQUE REFERENCES sweeps (id),
    footer     TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    open       BOOLEAN NOT NULL DEFAULT TRUE,
    attempted  BOOLEAN NOT NULL DEFAULT FALSE,
    comment_id BIGINT NOT NULL DEFAULT 0,
    digest     TEXT NOT NULL DEFAULT '',
    UNIQUE (subject_id, source)
);

-- measurements.repository is now # and the repository's id, or its name until the server knows it.
ALTER TABLE measurements ADD COLUMN sweep_id BIGINT;
ALTER TABLE measurements ADD COLUMN run_number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE measurements ADD COLUMN task_id TEXT NOT NULL DEFAULT '';
ALTER TABLE measurements ADD COLUMN stored_at BIGINT NOT NULL DEFAULT 0;
-- The two parts of results.Code.
ALTER TABLE measurements ADD COLUMN own_code TEXT NOT NULL DEFAULT '';
ALTER TABLE measurements ADD COLUMN shared_code TEXT NOT NULL DEFAULT '';
DROP INDEX measurements_curve;
CREATE INDEX measurements_curve ON measurements (repository, curve, commit_time, measured_at) WHERE standing <> 'proposed';
CREATE INDEX measurements_reruns ON measurements (repository, curve, measured_at) WHERE standing IN ('proposed', 'probe');
CREATE INDEX measurements_of_tasks ON measurements (sweep_id, task_id, run_number) WHERE sweep_id IS NOT NULL;

-- The keys whose history a key has been compared with, as it took their place, and the pull request that showed it.
CREATE TABLE former_keys (
    repository TEXT NOT NULL,
    config_key TEXT NOT NULL,
    former_key TEXT NOT NULL,
    pull       BIGINT NOT NULL,
    PRIMARY KEY (repository, config_key, former_key, pull)
);

-- The curves whose losses a command has accepted on an open pull request, as JSON.
CREATE TABLE acceptances (
    subject_id  BIGINT NOT NULL REFERENCES subjects (id),
    source      TEXT NOT NULL,
    actor       TEXT NOT NULL,
    reason      TEXT NOT NULL,
    accepted_at BIGINT NOT NULL,
    curves      TEXT NOT NULL,
    PRIMARY KEY (subject_id, source)
);

-- The histories that have new results, and have yet to be searched for steps: a key's, or a curve's where results name no key.
-- The generation tells a worker whether more came while it searched.
CREATE TABLE step_searches (
    repo_id    BIGINT NOT NULL REFERENCES repositories (id),
    config_key TEXT NOT NULL,
    curve      TEXT NOT NULL,
    generation BIGINT NOT NULL DEFAULT 0,
    failures   BIGINT NOT NULL DEFAULT 0,
    retry_at   BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo_id, config_key, curve)
);

-- The losses found in the default branch's history. They are never pruned, or they would be told again.
CREATE TABLE steps (
    id         {{id}},
    repo_id    BIGINT NOT NULL REFERENCES repositories (id),
    config_key TEXT NOT NULL,
    status     TEXT NOT NULL,
    pull       BIGINT NOT NULL,
    -- When it got its status.
    decided_at BIGINT NOT NULL,
    detail     TEXT NOT NULL
);
CREATE INDEX steps_by_key ON steps (repo_id, config_key);
CREATE INDEX steps_by_status ON steps (repo_id, status, pull);

-- The rows that SQL alone can carry over. Pull request 0 stood for its repository.

INSERT INTO repositories (id, installation_id, owner, name, web_url, known_since, commands_since, seen_at, pulls_seen, comments_seen, runs_seen, own_runs_seen)
SELECT p.repo_id, p.installation_id, p.owner, p.name, coalesce(r.web_url, ''), coalesce(r.known_since, 0), coalesce(r.known_since, 0), 1,
    coalesce(r.pulls_seen, 0), coalesce(r.comments_seen, 0), coalesce(r.runs_seen, 0), coalesce(r.pipelines_seen, 0)
FROM old_pulls p LEFT JOIN old_repositories r ON r.repo_id = p.repo_id
WHERE p.number = (SELECT min(number) FROM old_pulls WHERE repo_id = p.repo_id);

INSERT INTO repository_names (name, repo_id) SELECT lower(owner || '/' || name), max(id) FROM repositories GROUP BY 1;
UPDATE measurements SET repository = (SELECT '#' || repo_id FROM repository_names WHERE name = measurements.repository)
WHERE repository IN (SELECT name FROM repository_names);

-- Just after a renaming, some pull requests and their results had another name than their repository.
INSERT INTO repository_names (name, repo_id) SELECT lower(owner || '/' || name), max(repo_id) FROM old_pulls
WHERE lower(owner || '/' || name) NOT IN (SELECT name FROM repository_names) GROUP BY 1;
UPDATE measurements SET repository = (SELECT '#' || repo_id FROM repository_names WHERE name = measurements.repository)
WHERE repository IN (SELECT name FROM repository_names) AND NOT EXISTS (
    SELECT 1 FROM repository_names n JOIN measurements m ON m.repository = '#' || n.repo_id WHERE n.name = measurements.repository AND m.source = measurements.source);

-- Links that were given out before may show all that has been measured so far.
UPDATE repositories SET seen_at = (SELECT coalesce(max(measured_at), 0) + 1 FROM measurements WHERE repository = '#' || repositories.id);

INSERT INTO subjects (repo_id, kind, name, pull, head_sha, pushed_at, checked_sha, checked_state,
    generation, check_generation, checked_generation, baseline_generation, rechecks, due_at, paused_until, failures)
SELECT repo_id, CASE number WHEN 0 THEN 'repository' ELSE 'pull' END, CASE number WHEN 0 THEN 'repository' ELSE 'pull ' || number END,
    nullif(number, 0), head_sha, pushed_at, checked_sha, checked_state, cues, check_cues, checked_cues,
    (SELECT count(*) FROM old_requests q WHERE q.repo_id = p.repo_id AND q.pull = p.number AND q.kind = 'baseline' AND q.open),
    rechecks, due_at, paused_until, failures
FROM old_pulls p;

-- The next sync has every open pull request checked again. A repository's first one skips those whose state it knows.
UPDATE subjects SET checked_state = '' WHERE repo_id IN (SELECT id FROM repositories WHERE pulls_seen = 0);

CREATE TABLE old_subject_requests AS
SELECT q.*, j.id AS subject_id, s.number AS sweep
FROM old_requests q JOIN subjects j ON j.repo_id = q.repo_id AND coalesce(j.pull, 0) = q.pull
LEFT JOIN old_sweeps s ON s.repo_id = q.repo_id AND s.pull = q.pull AND s.source = q.source;

INSERT INTO requests (subject_id, source, kind, comment_id, actor, body, head_sha, known_head, asked_at, received_at, acknowledged, decided)
SELECT subject_id, source, kind, comment_id, actor, body, head_sha, known_head, asked_at, received_at, seen, NOT open OR answer <> '' OR sweep IS NOT NULL
FROM old_subject_requests WHERE kind IN ('comment', 'label', 'button', 'push');

INSERT INTO replies (subject_id, source, body, created_at, open, attempted, comment_id, digest)
SELECT subject_id, source, answer, received_at, open, reply_tried, reply_id, reply_stage
FROM old_subject_requests WHERE answer <> '' AND sweep IS NULL ORDER BY asked_at, comment_id;

INSERT INTO own_runs (subject_id, backend, external_id, attempt, workflow, head_sha, actor, created_at, received_at, done)
SELECT subject_id, 'actions', run_id, CAST(substr(source, length('run-' || run_id || '-') + 1) AS BIGINT), body, head_sha, actor, asked_at, received_at,
    NOT open OR sweep IS NOT NULL
FROM old_subject_requests WHERE kind = 'run';

-- A scheduled pipeline that was yet to be read did not name its project, so it is listed again.
INSERT INTO own_runs (subject_id, backend, external_id, attempt, workflow, head_sha, actor, created_at, received_at, done)
SELECT subject_id, 'gitlab', run_id, 1, '', '', '', asked_at, received_at, TRUE FROM old_subject_requests WHERE kind = 'pipeline' AND NOT open;
UPDATE repositories SET own_runs_seen = 0 WHERE id IN (SELECT repo_id FROM old_requests WHERE kind = 'pipeline' AND open);

INSERT INTO waivers (subject_id, source, actor, asked_at, label, reason, findings)
SELECT q.subject_id, w.source, q.actor, q.asked_at, w.label, w.reason, w.findings
FROM old_waivers w JOIN old_subject_requests q ON q.repo_id = w.repo_id AND q.pull = w.pull AND q.source = w.source;
