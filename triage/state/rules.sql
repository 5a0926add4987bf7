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
-- gave that verdict.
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
        max(seen_through) FILTER (said.verdict = standing.verdict) AS upheld
    FROM standing JOIN (FROM cast_votes UNION ALL FROM verdicts_at(point) WHERE override) AS said
    USING (content_hash) GROUP BY ALL;

-- `good` promotes only the article that was read, and only from confirm_good or by override.
CREATE MACRO recommendations(point) AS TABLE
    WITH overrides AS (FROM verdicts_at(point) WHERE override)
    SELECT article_id, content_hash FROM votes(point)
    WHERE verdict = 'good' AND (queue = 'confirm_good' OR queue = 'audit' AND route = 'confirm_good')
    UNION
    SELECT article_id, content_hash FROM overrides
    QUALIFY sequence > coalesce(
        max(sequence) FILTER (verdict != 'good') OVER (PARTITION BY content_hash), -1
    );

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

-- A stint is a time for which an article had one content. `first` is its first row.
-- A reread row says nothing. Nor does one that brings a known content back and is overtaken within
-- its own run, as when files are joined end to end.
CREATE MACRO stints(source) AS TABLE
    WITH news AS (
        SELECT article_id, content_hash, sequence, recency(updated, sequence) AS place
        FROM with_reread(source) QUALIFY reread = bool_and(reread) OVER (PARTITION BY article_id)
    ), telling AS (
        FROM news QUALIFY place = min(place) OVER (PARTITION BY article_id, content_hash)
            OR place = max(place) OVER (PARTITION BY article_id, run_of(sequence))
    ), marked AS (
        SELECT *, content_hash != lag(content_hash, 1, '') OVER in_order AS is_edit FROM telling
        WINDOW in_order AS (PARTITION BY article_id ORDER BY place)
    )
    SELECT article_id, content_hash, stint, min(sequence) AS first FROM (
        SELECT *, sum(is_edit::INT) OVER (PARTITION BY article_id ORDER BY place) AS stint
        FROM marked
    ) GROUP BY ALL;

-- A scored row's sequence and route in one integer, so that max() finds the last row's of both.
CREATE MACRO packed(sequence, route) AS sequence * 4
    + CASE route WHEN 'confirm_good' THEN 0 WHEN 'confirm_bad' THEN 1 WHEN 'pass' THEN 2 END;

-- Each article's current version. `route` and `sequence` are null if it was never scored.
-- `inherits_bad` is about an article that has had several: the last stint that a person has judged
-- was bad. `bad` judges every stint of its content, and another verdict only those begun before it.
CREATE MACRO current_versions(source, point) AS TABLE
    WITH repeated AS MATERIALIZED (
        -- Most articles are seen once, and sparing them the grouping saves most of the time.
        SELECT hash(article_id) AS key FROM seen(source, point) GROUP BY key HAVING count(*) > 1
    ), versions AS MATERIALIZED (
        SELECT article_id, content_hash, min(sequence) AS first,
            max(packed(sequence, route)) AS last
        FROM seen(source, point) SEMI JOIN repeated ON hash(article_id) = key GROUP BY ALL
    ), edited AS MATERIALIZED (
        SELECT article_id FROM versions GROUP BY ALL HAVING count(*) > 1
    ), edits AS (
        FROM seen(source, point) SEMI JOIN edited USING (article_id)
    ), latest AS (
        SELECT article_id, arg_max(content_hash, stint) AS content_hash,
            arg_max(first, stint) AS first,
            arg_max(verdict, stint) FILTER (verdict = 'bad' OR upheld >= first) AS judged
        FROM stints('edits') LEFT JOIN rulings(point) USING (content_hash) GROUP BY ALL
    ), repeats AS (
        SELECT article_id, content_hash, latest.first, last, true AS is_edited, judged
        FROM latest JOIN versions USING (article_id, content_hash)
        UNION ALL
        SELECT *, false, NULL FROM versions ANTI JOIN edited USING (article_id)
    )
    SELECT article_id, content_hash, ['confirm_good', 'confirm_bad', 'pass'][last % 4 + 1] AS route,
        last // 4 AS sequence, first, is_edited, coalesce(judged = 'bad', false) AS inherits_bad
    FROM repeats
    UNION ALL
    SELECT article_id, content_hash, if(route IN ('rejected', 'recalled'), NULL, route), sequence,
        sequence, false, false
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
        END AS decision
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
