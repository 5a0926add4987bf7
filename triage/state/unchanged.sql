-- Makes `unchanged`: the rows of `arrivals` that `triage run` skips, because their id and content
-- were scored before. A row that takes an article back to an earlier content is news all the same.
-- `route` is null for an arrival that has a score. It goes table by table, as repeats.sql does.

CREATE VIEW known AS
    SELECT article_id, content_hash, route, updated, sequence
    FROM (FROM seen('sighted', present()) UNION ALL FROM recalled);

CREATE VIEW met AS FROM known UNION ALL FROM arrivals;

CREATE OR REPLACE TABLE repeated AS
    SELECT hash(article_id) AS key FROM met GROUP BY key HAVING count(*) > 1;

CREATE TABLE versions AS
    SELECT article_id, content_hash, coalesce(bool_or(route != 'rejected'), false) AS is_known,
        (max(if(route IS NULL, recency(updated, sequence), NULL)) % (1::HUGEINT << 64))::BIGINT
            AS last_row
    FROM met SEMI JOIN repeated ON hash(article_id) = key GROUP BY ALL;

CREATE TABLE edited AS SELECT article_id FROM versions GROUP BY ALL HAVING count(*) > 1;

CREATE TABLE news AS
    SELECT last_row AS sequence FROM versions ANTI JOIN edited USING (article_id) WHERE NOT is_known;

CREATE TABLE edits AS
    SELECT *, recency(updated, sequence) AS place
    FROM met JOIN (FROM versions SEMI JOIN edited USING (article_id)) USING (article_id, content_hash);

-- Of an edited article: the first row of each new version, and the last word if it changes anything.
INSERT INTO news SELECT sequence FROM (
    SELECT *, route IS NULL AND NOT is_known AND place = min(place) FILTER (route IS NULL)
        OVER (PARTITION BY article_id, content_hash) AS is_debut
    FROM with_reread('edits')
    QUALIFY is_debut OR NOT reread AND (
        route IS NOT NULL OR place = max(place) FILTER (NOT reread) OVER (PARTITION BY article_id)
    )
) QUALIFY is_debut OR content_hash != lag(content_hash) OVER (PARTITION BY article_id ORDER BY place);

CREATE TABLE unchanged AS
    SELECT sequence FROM arrivals SEMI JOIN repeated ON hash(article_id) = key
    ANTI JOIN news USING (sequence) WHERE route IS NULL;
