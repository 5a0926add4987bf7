-- The rules of an article's state. snapshot.py provides these tables:
--   sightings  every scored row        runs      each run's number and time
--   items      what was handed out     verdicts  votes and overrides
--   erased     ids and contents
-- and the macros present(), expiry(), patience() (the time after which an unanswered item waits
-- again), run_of(sequence) and first_of_run(number).

-- The first sequence number that was not yet committed at a moment.
CREATE MACRO horizon(moment) AS (
    SELECT first_of_run(coalesce(max(number), 0) + 1) FROM runs WHERE finished_at <= moment
);

-- Each reviewer has one vote on a content: their latest.
CREATE MACRO votes(moment) AS TABLE
    FROM verdicts WHERE received_at <= moment AND NOT override
    QUALIFY sequence = max(sequence) OVER (PARTITION BY content_hash, reviewer);

-- The verdict that stands on a content: the latest override, or else the majority. A tie has none.
CREATE MACRO rulings(moment) AS TABLE
    WITH tallies AS (
        SELECT content_hash, verdict, count(*) AS n FROM votes(moment) GROUP BY 1, 2
        QUALIFY n = max(n) OVER (PARTITION BY content_hash)
    ), majorities AS (
        SELECT content_hash, min(verdict) AS verdict FROM tallies GROUP BY ALL HAVING count(*) = 1
    ), overrides AS (
        SELECT content_hash, arg_max(verdict, sequence) AS verdict
        FROM verdicts WHERE received_at <= moment AND override GROUP BY ALL
    )
    SELECT content_hash, coalesce(overrides.verdict, majorities.verdict) AS verdict
    FROM majorities FULL JOIN overrides USING (content_hash);

-- `good` promotes only the article that was read, and only from confirm_good or by override.
CREATE MACRO recommendations(moment) AS TABLE
    WITH overrides AS (FROM verdicts WHERE received_at <= moment AND override)
    SELECT article_id, content_hash FROM votes(moment)
    WHERE verdict = 'good' AND queue = 'confirm_good'
    UNION
    SELECT article_id, content_hash FROM overrides
    QUALIFY sequence > coalesce(
        max(sequence) FILTER (verdict != 'good') OVER (PARTITION BY content_hash), -1
    );

-- Contents that are out with a reviewer.
CREATE MACRO handed_out(moment) AS TABLE
    SELECT DISTINCT content_hash FROM items ANTI JOIN verdicts USING (review_id)
    WHERE queue != 'override' AND exported_at <= moment AND exported_at > moment - patience();

-- One integer that orders an article's rows by `updated`, then run, file and row. The route is
-- packed into its lowest bits, so that max() finds the last row's route too.
CREATE MACRO recency(updated, sequence, route) AS
    coalesce(epoch_us(updated) + (1::BIGINT << 58), 0)::HUGEINT * 18446744073709551616::HUGEINT
    + (sequence * 4 + CASE route WHEN 'confirm_good' THEN 0 WHEN 'confirm_bad' THEN 1 ELSE 2 END);

-- Each article's current version, from the rows of `source`, which has all of an article's or none.
-- `inherited` is the verdict on the last version that has one.
CREATE MACRO current_versions(source, moment) AS TABLE
    WITH seen AS NOT MATERIALIZED (
        FROM query_table(source) WHERE sequence < horizon(moment)
    ), repeated AS MATERIALIZED (
        -- Most articles are seen once, and sparing them the grouping saves most of the time.
        SELECT hash(article_id) AS key FROM seen GROUP BY key HAVING count(*) > 1
    ), ruled AS MATERIALIZED (
        FROM rulings(moment)
    ), versions AS (
        SELECT article_id, content_hash, min(sequence) AS first,
            max(recency(updated, sequence, route)) AS last
        FROM seen SEMI JOIN repeated ON hash(article_id) = key GROUP BY ALL
    ), latest AS (
        SELECT article_id, arg_max(content_hash, last) AS content_hash,
            arg_max(first, last) AS first, (max(last) % 18446744073709551616)::BIGINT AS place,
            arg_max_null(verdict, last) AS verdict, arg_max(verdict, last) AS inherited
        FROM versions LEFT JOIN ruled USING (content_hash) GROUP BY ALL
    )
    SELECT article_id, content_hash, ['confirm_good', 'confirm_bad', 'pass'][place % 4 + 1] AS route,
        place // 4 AS sequence, first, verdict, inherited
    FROM latest
    UNION ALL
    SELECT article_id, content_hash, route, sequence, sequence, verdict, verdict
    FROM seen ANTI JOIN repeated ON hash(article_id) = key LEFT JOIN ruled USING (content_hash);

-- One row for each article: its queue, its status there, and the decision.
CREATE MACRO articles(source, moment) AS TABLE
    SELECT article_id, content_hash, route, sequence, first, verdict,
        verdict IS NULL AND coalesce(inherited = 'bad', false) AS evading,
        CASE WHEN evading THEN 'confirm_bad' WHEN route != 'pass' THEN route END AS queue,
        erasure IS NOT NULL OR copy_erased IS NOT NULL AS gone,
        CASE
            WHEN verdict IS NOT NULL THEN 'decided'
            WHEN gone THEN 'erased'
            WHEN queue IS NULL THEN 'passed'
            WHEN NOT evading AND first < oldest THEN 'expired'
            WHEN is_out THEN 'handed out'
            ELSE 'waiting'
        END AS status,
        CASE
            WHEN inherited = 'bad' THEN 'suppress'
            WHEN verdict = 'good' AND recommended THEN 'promote'
            WHEN queue = 'confirm_bad' AND status IN ('waiting', 'handed out') THEN 'pending'
            ELSE 'normal'
        END AS decision
    FROM current_versions(source, moment)
    CROSS JOIN (SELECT horizon(moment - expiry()) AS oldest)
    LEFT JOIN (SELECT article_id, min(erased_at) AS erasure FROM erased
        WHERE erased_at <= moment GROUP BY ALL) USING (article_id)
    LEFT JOIN (SELECT content_hash, min(erased_at) AS copy_erased FROM erased
        WHERE erased_at <= moment GROUP BY ALL) USING (content_hash)
    LEFT JOIN (SELECT *, true AS is_out FROM handed_out(moment)) USING (content_hash)
    LEFT JOIN (SELECT *, true AS recommended FROM recommendations(moment))
        USING (article_id, content_hash);

-- Of the rows in `arrivals`, those that `triage run` skips: their id and content were seen before.
-- A row that takes an article back to an earlier content is news all the same.
CREATE MACRO unchanged() AS TABLE
    WITH rows AS (
        SELECT article_id, content_hash, sequence, recency(updated, sequence, 'pass') AS place,
            false AS arrived
        FROM sightings SEMI JOIN arrivals USING (article_id)
        UNION ALL
        SELECT article_id, content_hash, sequence, recency(updated, sequence, 'pass'), true
        FROM arrivals
    ), versions AS MATERIALIZED (
        SELECT article_id, content_hash, max(place) AS last, arg_max(sequence, place) AS last_row,
            max(place) FILTER (NOT arrived) AS known
        FROM rows GROUP BY ALL
    ), reverted AS (
        SELECT arg_max(last_row, last) AS sequence FROM versions GROUP BY article_id
        HAVING max(last) > max(coalesce(known, last))
            AND arg_max(content_hash, last) != arg_max(content_hash, coalesce(known, last))
    )
    SELECT sequence FROM arrivals
    EXCEPT SELECT last_row FROM versions WHERE known IS NULL
    EXCEPT FROM reverted;
