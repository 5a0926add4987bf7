-- The rules of an article's state. snapshot.py provides these tables:
--   sightings  every row that a run saw      runs       each run's number and time
--   rereads    rows that were read before    retracted  rows that were half written
--   items      what was handed out           verdicts   votes and overrides
--   erased     ids and contents
-- the macros of sequences.py, clock(), patience() (the time after which an unanswered item waits
-- again) and present(). That is a `point`: see checkpoints.py. No decision depends on a time.

CREATE MACRO verdicts_at(point) AS TABLE
    FROM verdicts WHERE verdict_file_of(sequence) <= point['verdicts'];

-- Each reviewer has one vote on a content: their latest. Signing an item's vote adds no voter.
CREATE MACRO votes(point) AS TABLE
    FROM (
        FROM verdicts_at(point) WHERE NOT override
        QUALIFY NOT unsigned OR sequence = max(sequence) OVER (PARTITION BY review_id)
    ) QUALIFY sequence = max(sequence) OVER (PARTITION BY content_hash, reviewer);

-- The verdict that stands on a content: the latest override, or else the majority. A tie has none.
-- `heard` is how far the runs had come when a person last read it, and `upheld` when one last
-- gave that verdict. `ground` is the last that was named for it, an override's before a vote's.
CREATE MACRO rulings(point) AS TABLE
    WITH cast_votes AS MATERIALIZED (
        FROM votes(point)
    ), tallies AS (
        SELECT content_hash, verdict, count(*) AS n FROM cast_votes GROUP BY 1, 2
        QUALIFY n = max(n) OVER (PARTITION BY content_hash)
    ), majorities AS (
        SELECT content_hash, min(verdict) AS verdict FROM tallies GROUP BY ALL HAVING count(*) = 1
    ), overrides AS (
        SELECT content_hash, arg_max(verdict, sequence) AS verdict
        FROM verdicts_at(point) WHERE override GROUP BY ALL
    ), standing AS (
        SELECT content_hash, coalesce(overrides.verdict, majorities.verdict) AS verdict
        FROM majorities FULL JOIN overrides USING (content_hash)
    )
    SELECT content_hash, standing.verdict, max(seen_through) AS heard,
        max(seen_through) FILTER (said.verdict = standing.verdict) AS upheld,
        arg_max(ground, (override, sequence)) FILTER (standing.verdict = 'bad') AS ground
    FROM standing JOIN (FROM cast_votes UNION ALL FROM verdicts_at(point) WHERE override) AS said
    USING (content_hash) GROUP BY ALL;

-- `good` promotes only the article that was read, and only from confirm_good or by override.
CREATE MACRO recommendations(point) AS TABLE
    WITH overrides AS (FROM verdicts_at(point) WHERE override)
    SELECT article_id, content_hash FROM verdicts_at(point)
    SEMI JOIN (FROM votes(point) WHERE verdict = 'good') USING (content_hash, reviewer)
    WHERE verdict = 'good' AND (queue = 'confirm_good' OR queue = 'audit' AND route = 'confirm_good')
    UNION
    SELECT article_id, content_hash FROM overrides
    QUALIFY sequence > coalesce(
        max(sequence) FILTER (verdict != 'good') OVER (PARTITION BY content_hash), -1
    );

-- Whether a sighting is a row of `scores`, and not a rejected or a recalled one.
CREATE MACRO is_routed(route) AS route IN ('confirm_good', 'confirm_bad', 'pass');

-- Contents that are out with a reviewer.
CREATE MACRO handed_out() AS TABLE
    SELECT DISTINCT content_hash FROM items ANTI JOIN verdicts USING (review_id)
    WHERE queue != 'override' AND exported_at > clock() - patience();

-- One integer that orders an article's rows by `updated`, then run, file and row.
CREATE MACRO recency(updated, sequence) AS
    coalesce(epoch_us(updated) + (1::BIGINT << 58), 0)::HUGEINT * 18446744073709551616::HUGEINT
    + sequence;

-- `source` has all of an article's sightings or none.
CREATE MACRO seen(source, point) AS TABLE
    FROM query_table(source)
    ANTI JOIN (SELECT sequence FROM retracted WHERE run <= point['run']) USING (sequence)
    WHERE sequence <= last_of_run(point['run']);

-- The rows of `source` with `reread`, which says that the file had given the row before.
CREATE MACRO with_reread(source) AS TABLE
    SELECT given.*, since IS NOT NULL AS reread FROM query_table(source) AS given
    LEFT JOIN rereads ON shard = shard_of(sequence) AND sequence BETWEEN since AND through;

-- Most articles are seen once, and sparing them the grouping saves most of the time.
CREATE MACRO repeated_keys(source, point) AS TABLE
    SELECT hash(article_id) AS key FROM seen(source, point) GROUP BY key HAVING count(*) > 1;

CREATE TABLE repeated (key UBIGINT);
CREATE TABLE repeats (
    article_id TEXT, content_hash TEXT, first BIGINT, last BIGINT, is_edited BOOL, inherits_bad BOOL,
    inherited_ground TEXT
);

-- Each article's current version, given the tables `repeated` and `repeats`: see repeats.sql.
-- `route` and `sequence` are null if it was never scored.
CREATE MACRO current_versions(source, point) AS TABLE
    SELECT article_id, content_hash, ['confirm_good', 'confirm_bad', 'pass'][last % 4 + 1] AS route,
        last // 4 AS sequence, first, is_edited, inherits_bad, inherited_ground
    FROM repeats
    UNION ALL
    SELECT article_id, content_hash, if(is_routed(route), route, NULL), sequence,
        sequence, false, false, NULL
    FROM seen(source, point) ANTI JOIN repeated ON hash(article_id) = key;

-- One row for each article: its queue, its status there, and the decision.
CREATE MACRO articles(source, point) AS TABLE
    SELECT article_id, content_hash, route, sequence, first, is_edited,
        is_edited AND coalesce(heard < first, true) AS is_unread,
        -- An edit of a suppressed article, and a return to a promoted text, wait for a person.
        inherits_bad AND is_unread AND ruled.verdict IS DISTINCT FROM 'bad' AS evading,
        is_unread AND coalesce(recommended AND ruled.verdict = 'good', false) AS has_returned,
        if(evading OR has_returned, NULL, ruled.verdict) AS standing,
        CASE
            WHEN evading THEN 'confirm_bad'
            WHEN has_returned THEN 'confirm_good'
            WHEN route != 'pass' THEN route
        END AS queue,
        coalesce(id_erased, content_erased, false) AS gone,
        CASE
            WHEN standing IS NOT NULL THEN 'decided'
            WHEN gone THEN 'erased'
            WHEN route IS NULL THEN 'rejected'
            WHEN queue IS NULL THEN 'passed'
            WHEN NOT evading AND run_of(first) <= point['expired'] THEN 'expired'
            WHEN is_out THEN 'handed out'
            ELSE 'waiting'
        END AS status,
        CASE
            WHEN inherits_bad OR standing = 'bad' THEN 'suppress'
            WHEN standing = 'good' AND recommended AND (upheld >= first OR NOT is_edited)
                THEN 'promote'
            WHEN queue = 'confirm_bad' AND status IN ('waiting', 'handed out') THEN 'pending'
            ELSE 'normal'
        END AS decision,
        if(decision = 'suppress', coalesce(ruled.ground, inherited_ground), NULL) AS ground
    FROM current_versions(source, point)
    LEFT JOIN (
        FROM rulings(point)
        FULL JOIN (SELECT *, true AS is_out FROM handed_out()) USING (content_hash)
        FULL JOIN (SELECT DISTINCT content_hash, true AS content_erased FROM erased
            WHERE number <= point['erasures']) USING (content_hash)
    ) AS ruled USING (content_hash)
    LEFT JOIN (SELECT DISTINCT article_id, true AS id_erased FROM erased
        WHERE number <= point['erasures']) USING (article_id)
    LEFT JOIN (SELECT *, true AS recommended FROM recommendations(point))
        USING (article_id, content_hash);
