"""A generated sample: made-up articles, put together from stock sentences in two languages."""

import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import tomlkit

from triage.errors import InputError
from triage.getting_started.init import template
from triage.operations.pipeline import RunResult
from triage.project import Project
from triage.records import Record
from triage.review import export

NOTICE = "# The demo's settings. Its articles and labels are generated, not real.\n"
SHARES = {"good": 0.2, "ordinary": 0.65, "bad": 0.15}
BATCH_SIZE = 50
ON_GRADE = 0.8  # the chance that a sentence is of its article's grade
TOPICS = {
    "en": "the new tram line,river pollution,school meals,the housing plan,solar power,"
    "the city budget,flu vaccines,the harbour bridge,online privacy,the wheat harvest",
    "zh": "新地铁线,河流污染,学校午餐,住房规划,太阳能,城市预算,流感疫苗,跨海大桥,网络隐私,小麦收成",
}
SENTENCES = {
    ("en", "good"): [
        "We analysed {n} public records on {topic} and publish our method.",
        "Three independent researchers checked the findings on {topic}.",
        "The evidence on {topic} has limits, which we set out below.",
        "A survey of {n} households shows how {topic} changed over a decade.",
        "Officials and critics of {topic} both answered our questions.",
    ],
    ("en", "ordinary"): [
        "There was a meeting about {topic} on Tuesday.",
        "About {n} people came to hear about {topic}.",
        "I have been thinking about {topic} lately.",
        "An update on {topic} is expected next month.",
        "My neighbour mentioned {topic} this morning.",
    ],
    ("en", "bad"): [
        "You won't BELIEVE this shocking secret about {topic}!!!",
        "Click here now to win ${n} in free cash!",
        "They are hiding the truth about {topic}, share before it is deleted!",
        "Miracle pills, {n} left, buy today!",
        "Only idiots care about {topic}.",
    ],
    ("zh", "good"): [
        "我们分析了{n}份关于{topic}的公开记录，并公布了方法。",
        "三位独立学者核实了有关{topic}的结论。",
        "关于{topic}的证据存在局限，下文逐一说明。",
        "对{n}户家庭的调查显示了{topic}十年来的变化。",
        "{topic}的主管部门和批评者都回应了采访。",
    ],
    ("zh", "ordinary"): [
        "周二开了一个关于{topic}的会。",
        "大约{n}人来听了{topic}的介绍。",
        "最近我一直在想{topic}的事。",
        "{topic}下个月会有新消息。",
        "今天早上邻居提到了{topic}。",
    ],
    ("zh", "bad"): [
        "震惊！{topic}背后的惊天秘密，不看后悔！",
        "马上点击，免费领取{n}元红包！",
        "{topic}的真相被隐瞒了，删前速转！",
        "神奇特效药，仅剩{n}盒，加微信购买！",
        "只有傻子才关心{topic}。",
    ],
}


class Sample(Record):
    generated: bool
    config: Path


class DemoResult(Sample, RunResult):
    report: str
    batch: Path


def generate(count: int, seed: int) -> pa.Table:
    rng, articles = random.Random(seed), []
    for number in range(count):
        language = rng.choice(list(TOPICS))
        topic = rng.choice(TOPICS[language].split(","))
        [grade] = rng.choices(list(SHARES), list(SHARES.values()))
        kinds = [
            grade if rng.random() < ON_GRADE else rng.choice(list(SHARES))
            for _ in range(rng.randint(3, 6))
        ]
        sentences = [rng.choice(SENTENCES[language, kind]) for kind in kinds]
        text = (" " if language == "en" else "").join(sentences)
        articles.append(
            {
                "id": f"generated-{seed}-{number}",
                "text": text.format(topic=topic, n=rng.randint(20, 999)),
                "label": grade,
                "language": language,
            }
        )
    return pa.Table.from_pylist(articles)


def prepare(folder: Path) -> Path:
    """Write the sample and its settings, unless they are there. Returns the settings file."""
    config = folder / "triage.toml"
    ours = config.is_file() and config.read_bytes().startswith(NOTICE.encode())
    if not ours and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Name a new folder with --folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not ours:
        document = template()
        places = {"labelled": ["labelled.parquet"], "articles": ["articles.parquet"]}
        document["input"].update(places | {"keep": ["language"]})
        document["review"]["grounds"] = ["spam", "abuse", "misleading"]
        document["dashboard"]["by"] = "language"
        config.write_text(NOTICE + tomlkit.dumps(document), "utf-8")
    pq.write_table(generate(3000, seed=1), folder / "labelled.parquet")
    pq.write_table(generate(10_000, seed=2).drop_columns("label"), folder / "articles.parquet")
    return config


def batch(project: Project, folder: Path) -> Path:
    """Hand out a small one, unless it is there."""
    if not (path := folder / "batch.html").exists():
        export.export(project, str(path), size=BATCH_SIZE)
    return path
