-- +goose Up

-- Times are milliseconds since 1970. Keys are natural, so that these statements
-- mean the same to SQLite and PostgreSQL.

CREATE TABLE deliveries (
    guid        TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);

-- A pull request is owed work from due_at on. The counters tell a worker
-- whether an event arrived while it worked.
CREATE TABLE pulls (
    repo_id         BIGINT NOT NULL,
    number          BIGINT NOT NULL,
    installation_id BIGINT NOT NULL,
    owner           TEXT NOT NULL,
    name            TEXT NOT NULL,
    checked_sha     TEXT NOT NULL DEFAULT '',
    head_sha        TEXT NOT NULL DEFAULT '',
    pushed_at       BIGINT NOT NULL DEFAULT 0,
    cues            BIGINT NOT NULL DEFAULT 0,
    check_cues      BIGINT NOT NULL DEFAULT 0,
    checked_cues    BIGINT NOT NULL DEFAULT 0,
    rechecks        BIGINT NOT NULL DEFAULT 0,
    due_at          BIGINT,
    paused_until    BIGINT NOT NULL DEFAULT 0,
    failures        BIGINT NOT NULL DEFAULT 0,
    lease_holder    TEXT NOT NULL DEFAULT '',
    lease_until     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo_id, number)
);
CREATE INDEX pulls_due ON pulls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX pulls_checked ON pulls (repo_id, checked_sha);

-- A request is one comment, label or click. It is open until its reply is final.
CREATE TABLE requests (
    repo_id      BIGINT NOT NULL,
    pull         BIGINT NOT NULL,
    source       TEXT NOT NULL,
    kind         TEXT NOT NULL,
    comment_id   BIGINT NOT NULL,
    actor        TEXT NOT NULL,
    body         TEXT NOT NULL,
    head_sha     TEXT NOT NULL,
    asked_at     BIGINT NOT NULL,
    received_at  BIGINT NOT NULL,
    open         BOOLEAN NOT NULL DEFAULT TRUE,
    seen         BOOLEAN NOT NULL DEFAULT FALSE,
    answer       TEXT NOT NULL DEFAULT '',
    reply_tried  BOOLEAN NOT NULL DEFAULT FALSE,
    reply_id     BIGINT NOT NULL DEFAULT 0,
    reply_stage  TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (repo_id, pull, source),
    FOREIGN KEY (repo_id, pull) REFERENCES pulls (repo_id, number)
);

CREATE TABLE sweeps (
    repo_id  BIGINT NOT NULL,
    pull     BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    source   TEXT NOT NULL,
    line     TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    branch   TEXT NOT NULL,
    plan     TEXT NOT NULL,
    PRIMARY KEY (repo_id, pull, number),
    UNIQUE (repo_id, pull, source),
    FOREIGN KEY (repo_id, pull, source) REFERENCES requests (repo_id, pull, source)
);

CREATE TABLE runs (
    repo_id      BIGINT NOT NULL,
    pull         BIGINT NOT NULL,
    sweep        BIGINT NOT NULL,
    position     BIGINT NOT NULL,
    backend      TEXT NOT NULL,
    branch       TEXT NOT NULL,
    token        TEXT NOT NULL,
    state        TEXT NOT NULL,
    sent_at      BIGINT NOT NULL DEFAULT 0,
    run_id       BIGINT,
    attempt      BIGINT NOT NULL DEFAULT 0,
    observed_at  BIGINT NOT NULL DEFAULT 0,
    run_event_at BIGINT NOT NULL DEFAULT 0,
    job_event_at BIGINT NOT NULL DEFAULT 0,
    outcome      TEXT NOT NULL,
    PRIMARY KEY (repo_id, pull, sweep, position),
    UNIQUE (repo_id, backend, run_id),
    FOREIGN KEY (repo_id, pull, sweep) REFERENCES sweeps (repo_id, pull, number)
);
-- Without a token, two unresolved sends on one branch could not be told apart.
CREATE UNIQUE INDEX runs_one_blind_send ON runs (repo_id, branch) WHERE state = 'sending' AND token = '';
CREATE INDEX runs_unresolved ON runs (repo_id) WHERE state IN ('sending', 'lost');

CREATE TABLE waivers (
    repo_id  BIGINT NOT NULL,
    pull     BIGINT NOT NULL,
    source   TEXT NOT NULL,
    label    TEXT NOT NULL,
    reason   TEXT NOT NULL,
    findings TEXT NOT NULL,
    PRIMARY KEY (repo_id, pull, source),
    FOREIGN KEY (repo_id, pull, source) REFERENCES requests (repo_id, pull, source)
);
