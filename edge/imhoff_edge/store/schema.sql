BEGIN IMMEDIATE;

-- Runs of polls. `data` is zlib over float64 columns, little-endian: the times in ms, then `columns`.
-- `running` is how long the gateway had run in all, in ms. Age is judged by it, because clocks step.
CREATE TABLE IF NOT EXISTS recent (
    id INTEGER PRIMARY KEY, first INTEGER, last INTEGER, running INTEGER, polls INTEGER, columns TEXT, data BLOB
);

-- Older runs, with a row for each minute at most.
CREATE TABLE IF NOT EXISTS minutes (
    id INTEGER PRIMARY KEY, first INTEGER, last INTEGER, running INTEGER, polls INTEGER, columns TEXT, data BLOB
);
CREATE INDEX IF NOT EXISTS minutes_by_time ON minutes (last, first);

-- Each sensor's filters and lab correction, as of the last run in `recent`.
CREATE TABLE IF NOT EXISTS snapshots (part TEXT PRIMARY KEY, data BLOB);

PRAGMA user_version = 1;
COMMIT;
