"""Charts a report that has the peers' timings, in an SVG next to it. It needs Matplotlib."""

from importlib import import_module

from report import best_peer, read_report, strew_milliseconds


def main() -> None:
    path, report = read_report(__doc__)
    entries = [e for e in report["workloads"] if e["floor_ms"] > 0.01 and best_peer(e)]
    if not entries:
        raise SystemExit(f"{path} has no large workload with a peer")
    ours = [strew_milliseconds(e) / e["floor_ms"] for e in entries]
    theirs = [peer["ms"] / e["floor_ms"] for e in entries if (peer := best_peer(e))]

    import_module("matplotlib").rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "strew"})
    figure = import_module("matplotlib.figure").Figure((8, 1.2 + 0.24 * len(entries)))
    axes, rows = figure.subplots(), range(len(entries))
    axes.hlines(rows, ours, theirs, color="#d0d0d0", zorder=1)
    axes.scatter(theirs, rows, color="#808080", marker="s", label="best peer")
    axes.scatter(ours, rows, color="#0b62d6", label="Strew")
    for row, mine, peer in zip(rows, ours, theirs, strict=True):
        axes.text(max(mine, peer) * 1.1, row, f"{peer / mine:.1f}x", va="center", size=9)
    ticks = [x for x in (1, 2, 5, 10, 20, 50, 100, 200, 500) if x < 2 * max(ours + theirs)]
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlim(0.95, 1.6 * max(ours + theirs))
    axes.set_yticks(rows, [entry["name"] for entry in entries])
    axes.set_ylim(len(entries) - 0.3, -0.7)
    axes.set(title=report["device"], xlabel="time over the memory floor (less is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    figure.savefig(path.with_suffix(".svg"), bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    main()
