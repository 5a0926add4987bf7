-- Makes `repeats`: the current version of each article that was seen more than once, from the view
-- `repeated_rows` and the macro asked(), a point. It goes table by table, since DuckDB runs out of
-- memory with several large joins in one query.

CREATE OR REPLACE TABLE versions AS
    SELECT article_id, content_hash, min(sequence) AS first,
        -- The route rides in the lowest bits, so that max() finds the last scored row's.
        max(sequence * 4 + CASE route
            WHEN 'confirm_good' THEN 0 WHEN 'confirm_bad' THEN 1 WHEN 'pass' THEN 2 END) AS last,
        min(if(reread, NULL, recency(updated, sequence))) AS earliest,
        max(if(reread, NULL, recency(updated, sequence))) AS latest
    FROM with_reread('repeated_rows') GROUP BY ALL;

CREATE OR REPLACE TABLE edited AS
    SELECT article_id, max(latest) AS latest, arg_max(earliest, latest) AS earliest,
        bool_or(verdict IS NOT NULL) AS is_judged
    FROM versions LEFT JOIN rulings(asked()) USING (content_hash) GROUP BY ALL HAVING count(*) > 1;

-- The order of an article's texts matters only after a verdict, or a return to an earlier one.
CREATE OR REPLACE TABLE tangled AS
    SELECT article_id FROM versions JOIN edited USING (article_id)
    WHERE is_judged OR edited.latest IS NULL
        OR versions.latest > edited.earliest AND versions.latest < edited.latest;

CREATE OR REPLACE TABLE edits AS FROM repeated_rows SEMI JOIN tangled USING (article_id);

-- A stint is a time for which an article had one content. `first` is its first row.
-- A reread row says nothing. Nor does one that brings a known content back and is overtaken within
-- its own run, as when files are joined end to end.
CREATE OR REPLACE TABLE stints AS
    WITH news AS (
        SELECT article_id, content_hash, sequence, recency(updated, sequence) AS place
        FROM with_reread('edits') QUALIFY reread = bool_and(reread) OVER (PARTITION BY article_id)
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

-- `judged` is the verdict on the last stint that has one. `bad` is on every stint of its content,
-- and another verdict only on those that began before it was given.
CREATE OR REPLACE TABLE last_stints AS
    SELECT article_id, arg_max(content_hash, stint) AS content_hash, arg_max(first, stint) AS first,
        arg_max(verdict, stint) FILTER (verdict = 'bad' OR upheld >= first) AS judged,
        arg_max_null(ground, stint) FILTER (verdict = 'bad') AS ground
    FROM stints LEFT JOIN rulings(asked()) USING (content_hash) GROUP BY ALL;

CREATE OR REPLACE TABLE repeats AS
    SELECT article_id, versions.content_hash, coalesce(last_stints.first, versions.first) AS first,
        last, edited.article_id IS NOT NULL AS is_edited,
        coalesce(judged = 'bad', false) AS inherits_bad, ground AS inherited_ground
    FROM versions LEFT JOIN edited USING (article_id) LEFT JOIN last_stints USING (article_id)
    WHERE coalesce(
        last_stints.content_hash = versions.content_hash,
        edited.article_id IS NULL OR versions.latest = edited.latest
    );

DROP TABLE versions; DROP TABLE edited; DROP TABLE tangled; DROP TABLE edits; DROP TABLE stints;
