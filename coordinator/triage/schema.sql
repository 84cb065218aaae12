-- Triage's tables. Times are milliseconds since 1970.

CREATE TABLE rule_sets (
  sweep INTEGER PRIMARY KEY,
  rules BLOB NOT NULL  -- Rules
);

-- Each trial that ended, as the JSON report shows it. All but the newest move into packs, which are far quicker to read.
CREATE TABLE results (
  id INTEGER PRIMARY KEY,
  sweep INTEGER NOT NULL,
  json TEXT NOT NULL
);
CREATE TABLE result_packs (
  id INTEGER PRIMARY KEY,
  sweep INTEGER NOT NULL,
  pack BLOB NOT NULL  -- a zstd frame of results, with a comma and a line break between them
);
CREATE INDEX packs_by_sweep ON result_packs (sweep);

CREATE TABLE failed_rolls (
  trial INTEGER PRIMARY KEY,
  sweep INTEGER NOT NULL,
  rolls BLOB NOT NULL  -- a TrialResult with only these
);

-- A sweep's totals are its summary and the few results that are not folded into it yet.
CREATE TABLE summaries (
  sweep INTEGER PRIMARY KEY,
  summary BLOB NOT NULL  -- Summary
);
CREATE TABLE unfolded (
  id INTEGER PRIMARY KEY,
  sweep INTEGER NOT NULL,
  result BLOB NOT NULL  -- TrialResult
);

-- Every signature that was ever seen, and what users have said about it.
CREATE TABLE failures (
  id TEXT PRIMARY KEY,
  signature TEXT NOT NULL,
  title TEXT NOT NULL,
  weak INTEGER NOT NULL,
  coarse INTEGER NOT NULL,
  cause BLOB,                        -- of a reduced wrong result: its Finding, without evidence
  sightings INTEGER NOT NULL DEFAULT 0,  -- how many findings were narrowed or reduced to this cause
  apart INTEGER NOT NULL DEFAULT 0,  -- no smaller cause or earlier corruption may take it in
  merged_into TEXT,
  fixed_after INTEGER,               -- the newest sweep when it was marked fixed
  bundle INTEGER                     -- the finding whose bundle is in failures/<id>
);
CREATE INDEX causes ON failures (id) WHERE cause IS NOT NULL;

CREATE TABLE splits (
  failure TEXT NOT NULL,
  pattern TEXT NOT NULL,
  UNIQUE (failure, pattern)
);

-- Narrow, since a report reads them all.
CREATE TABLE findings (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  sweep INTEGER NOT NULL,
  trial INTEGER NOT NULL,
  seed INTEGER NOT NULL,
  time_ms INTEGER NOT NULL,
  agent TEXT NOT NULL,
  version TEXT NOT NULL,
  kind INTEGER NOT NULL,
  place BLOB NOT NULL,               -- TrialPlace
  gist BLOB NOT NULL,                -- the Finding without evidence and settings; the reduced one, if there is one
  -- These follow from the rest, and are computed again when something that they depend on changes.
  own TEXT NOT NULL DEFAULT '',      -- the id of its own signature
  failure TEXT NOT NULL DEFAULT '',  -- where it is filed
  state INTEGER NOT NULL DEFAULT 0,  -- 0 new, 1 known, 2 expected
  rule INTEGER NOT NULL DEFAULT 0    -- the one that matched, from 1
);
CREATE INDEX findings_by_failure ON findings (sweep, failure, state, id, trial, seed, time_ms, agent, version, own);
CREATE INDEX findings_by_trial ON findings (trial, kind);

CREATE TABLE evidence (
  finding INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
  raw BLOB NOT NULL  -- the Finding as it came
);

-- Bundles that were asked for, and what has been done with them.
CREATE TABLE bundles (
  finding INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
  sweep INTEGER NOT NULL,
  failure TEXT NOT NULL,  -- as in `findings`
  arrived INTEGER NOT NULL DEFAULT 0,
  left_behind TEXT NOT NULL DEFAULT '',
  reduction_claimed INTEGER NOT NULL DEFAULT 0,
  reduction BLOB,      -- Reduction
  statements INTEGER,  -- NULL unless it was reduced
  baseline TEXT,
  baseline_shown INTEGER
);
CREATE INDEX bundles_by_failure ON bundles (failure, sweep);

-- Each form of a wrong result may be another bug, and so may each finding that is not reduced.
CREATE VIEW baseline_answers AS
SELECT b.sweep, b.failure, iif(coarse OR cause IS NOT NULL, own, '') AS form, max(baseline) AS baseline,
       iif(coarse, min(baseline_shown), max(baseline_shown)) > 0 AS shown
FROM bundles b JOIN findings f ON f.id = finding JOIN failures ON failures.id = own
WHERE baseline_shown IS NOT NULL
GROUP BY b.sweep, b.failure, form;

CREATE VIEW known_from_baseline AS
SELECT sweep, failure, max(baseline) AS baseline FROM baseline_answers GROUP BY sweep, failure HAVING min(shown);
