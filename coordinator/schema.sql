-- The scheduler's tables. Times are milliseconds since 1970.

CREATE TABLE grants (
  name TEXT PRIMARY KEY,
  role TEXT NOT NULL,
  public_key TEXT NOT NULL UNIQUE
);

CREATE TABLE drained (agent TEXT PRIMARY KEY);

CREATE TABLE sweeps (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  token INTEGER NOT NULL UNIQUE,  -- the id of the request that made it
  scenario TEXT NOT NULL,
  state TEXT NOT NULL DEFAULT 'running',  -- running, done or cancelled
  note TEXT NOT NULL DEFAULT '',          -- why it ended early
  planned INTEGER NOT NULL,               -- trials; 0: until the time is up
  created_ms INTEGER NOT NULL,
  ended_ms INTEGER,
  started_ms INTEGER,                     -- its first lease
  closed INTEGER NOT NULL DEFAULT 0,      -- its trials were cut off
  ending TEXT,                            -- the state that it takes once its leases have stopped
  passed INTEGER NOT NULL DEFAULT 0,
  failed INTEGER NOT NULL DEFAULT 0,
  inconclusive INTEGER NOT NULL DEFAULT 0,
  errors INTEGER NOT NULL DEFAULT 0,
  alarms INTEGER NOT NULL DEFAULT 0,      -- trials that ended with a new failure
  statements INTEGER NOT NULL DEFAULT 0,
  bundle_bytes INTEGER NOT NULL DEFAULT 0
);

-- Apart from `sweeps`, whose rows are rewritten all the time.
CREATE TABLE requests (
  sweep INTEGER PRIMARY KEY REFERENCES sweeps ON DELETE CASCADE,
  request BLOB NOT NULL  -- SweepRequest
);

-- How far each install of a sweep has come through the seeds.
CREATE TABLE lanes (
  sweep INTEGER REFERENCES sweeps ON DELETE CASCADE,
  lane INTEGER,
  next INTEGER NOT NULL,
  PRIMARY KEY (sweep, lane)
) WITHOUT ROWID;

CREATE TABLE trials (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  sweep INTEGER NOT NULL REFERENCES sweeps ON DELETE CASCADE,
  seed INTEGER NOT NULL,
  first_run INTEGER NOT NULL,
  scenario INTEGER NOT NULL,            -- its index in the request
  alarm INTEGER NOT NULL DEFAULT 0,     -- an attempt had a new failure
  log_bytes INTEGER NOT NULL DEFAULT 0, -- of events.log
  log_lease INTEGER NOT NULL DEFAULT 0  -- which wrote to it last
);
CREATE INDEX trials_by_sweep ON trials (sweep);

-- What is still to be done: a trial, or a task on one of its findings.
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  trial INTEGER NOT NULL REFERENCES trials ON DELETE CASCADE,
  kind INTEGER NOT NULL,  -- LeaseKind
  finding INTEGER NOT NULL,
  install TEXT NOT NULL,  -- empty: any
  attempts INTEGER NOT NULL DEFAULT 0,
  setbacks INTEGER NOT NULL DEFAULT 0,
  avoid TEXT NOT NULL DEFAULT '',  -- the agent on which it last went wrong
  lease INTEGER NOT NULL DEFAULT 0  -- its latest
);
CREATE INDEX jobs_by_trial ON jobs (trial);

-- A lease stays until all is in. One that was lost stays with its sweep, since its findings may still come.
CREATE TABLE leases (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  trial INTEGER NOT NULL REFERENCES trials ON DELETE CASCADE,
  kind INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  owner TEXT NOT NULL,  -- a key's name and an instance
  place BLOB NOT NULL,  -- TrialPlace
  received INTEGER NOT NULL DEFAULT 0,
  complete INTEGER NOT NULL DEFAULT 0,
  result BLOB,  -- a reduction's Result, while its files are on their way
  lost INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX leases_by_trial ON leases (trial);

-- Bundles that are wanted from an agent.
CREATE TABLE uploads (
  lease INTEGER REFERENCES leases ON DELETE CASCADE,
  name TEXT,
  finding INTEGER NOT NULL,
  is_new INTEGER NOT NULL,
  PRIMARY KEY (lease, name)
) WITHOUT ROWID;
