"""A model's card, as a page."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from triage.model import insight, metrics
from triage.model.card import Choices
from triage.model.model import Model
from triage.pages import drawing
from triage.pages.drawing import BAD, GOOD, INK, PLAIN, Chart, chart
from triage.routing import goals

CURVE_POINTS, GRID_POINTS, MOST_TICKS = 300, 120, 5


def _losses(training: Choices) -> Iterator[Chart]:
    def by_epoch(axes: Axes) -> None:
        epochs = [one.epoch for one in training.losses]
        for side, colour in (("training", PLAIN), ("validation", GOOD)):
            axes.plot(
                epochs,
                [getattr(one, side) for one in training.losses],
                ".-",
                color=colour,
                label=side,
            )
        axes.locator_params("x", integer=True)

    def by_penalty(axes: Axes) -> None:
        for method, colour in (("none", GOOD), ("up", BAD), ("down", PLAIN)):
            tried = sorted((t.c, t.log_loss) for t in training.tried if t.resampling == method)
            if tried:
                axes.plot(*zip(*tried, strict=True), "o-", color=colour, label=method)
        axes.set_xscale("log")
        values = sorted({one.c for one in training.tried})
        axes.set_xticks(values, [f"{c:.3g}" for c in values])
        axes.minorticks_off()

    if training.losses:
        note = f"On the first fold. The saved model ran {training.epochs} epochs."
        yield chart("Loss by epoch", by_epoch, note, xlabel="epoch", ylabel="log loss")
    note = "For each resampling that was tried. A larger C is a weaker penalty."
    yield chart(
        "Validation loss by regularisation", by_penalty, note, xlabel="C", ylabel="log loss"
    )


def _quality(model: Model) -> Iterator[Chart]:
    scores, grades, weights = model.validation()

    def precision_recall(axes: Axes) -> None:
        for end, name, colour in (("high", "good", GOOD), ("low", "bad", BAD)):
            if not model.validation().has_end(end):
                continue
            curve = goals.curve(model.validation(), end)
            shown = np.unique(np.geomspace(1, len(curve.recall), CURVE_POINTS).astype(int)) - 1
            axes.plot(curve.recall[shown], curve.precision[shown], color=colour, label=name)

    def calibration(axes: Axes) -> None:
        axes.plot(model.head.span, model.head.span, "--", color=PLAIN)
        axes.plot(*metrics.calibration_curve(scores, grades, weights)[1:], "o-", color=GOOD)

    note = "Each end, as its threshold loosens."
    yield chart(
        "Precision and recall",
        precision_recall,
        note,
        xlabel="recall",
        ylabel="precision",
        ylim=(0, 1.03),
    )
    note = "Honest scores lie on the diagonal."
    yield chart("Calibration", calibration, note, xlabel="mean score", ylabel="mean grade")
    counts, figures = np.histogram(scores, 50, (0, 1), weights=weights)[0], model.card.validation
    yield drawing.histogram(counts, figures.low, figures.high, "Of the validation rows.")
    yield from _losses(model.card.training)


def _effect(model: Model, name: str) -> Chart:
    edges = np.unique(np.concatenate(list(model.head.layout.edges[name].values())))
    effects = insight.effect(model.head, name, np.concatenate([edges, [np.inf, np.nan]]))

    def draw(axes: Axes) -> None:
        axes.stairs(effects[:-1], baseline=None, color=GOOD, linewidth=2)
        ticks = np.unique(np.linspace(0, len(edges) - 1, min(MOST_TICKS, len(edges))).astype(int))
        axes.set_xticks(
            ticks + 1,
            [f"{edge:.3g}" if abs(edge) < 100 else f"{edge:.0f}" for edge in edges[ticks]],
        )

    note = f"One step a bin; up is towards good. A missing value adds {effects[-1]:+.2f}."
    return chart(f"Effect of {name}", draw, note, xlabel=name, ylabel="added to the logit")


def _boundary(model: Model) -> Chart:
    points = np.array(model.card.points).T
    spans = ((axis.min(), axis.max(), np.ptp(axis) / 8 or 1) for axis in points[:2])
    xs, ys = (np.linspace(low - gap, high + gap, GRID_POINTS) for low, high, gap in spans)
    scores = insight.surface(model.head, xs, ys)
    shades = LinearSegmentedColormap.from_list("grade", [BAD, "white", GOOD])

    def draw(axes: Axes) -> None:
        axes.contourf(xs, ys, scores, np.linspace(0, 1, 11), cmap=shades, alpha=0.45)
        axes.contour(xs, ys, scores, [0.5], colors=INK, linewidths=1)
        axes.scatter(
            points[0],
            points[1],
            c=points[2],
            cmap=shades,
            vmin=0,
            vmax=1,
            s=16,
            edgecolors=INK,
            linewidths=0.3,
        )

    x, y = model.head.layout.features.numeric
    note = "The line is a score of 0.5. Blue is good and orange bad; dots are training rows."
    return chart("Decision boundary", draw, note, xlabel=x, ylabel=y)


def page(model: Model) -> str:
    lowest, highest = model.head.span
    learnt = [_effect(model, name) for name in model.head.layout.features.numeric]
    learnt += [_boundary(model)] if model.card.points else []
    return drawing.render(
        "card.html",
        card=model.card.plain(),
        quality=list(_quality(model)),
        learnt=learnt,
        ends={
            "good": "good" if highest == 1 else "ordinary",
            "bad": "ordinary" if lowest else "bad",
        },
    )
