-- Like counts, a few of them very popular.
CREATE TABLE counters (id int PRIMARY KEY, n bigint NOT NULL, label text NOT NULL) WITH (fillfactor = 100);
INSERT INTO counters SELECT i, 0, 'post-' || lpad(i::text, 8, '0') FROM generate_series(1, 20000) i;
VACUUM ANALYZE;
CHECKPOINT;
