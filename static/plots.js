// <alloy-plot figure="{…}">: a Plotly figure in the page's colours, with its image and data to save.
(() => {
  // A plot is not redrawn for the printer, so one in a report is always light.
  const dark = matchMedia(document.querySelector("main.report") ? "not all" : "(prefers-color-scheme: dark)");
  const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#b8a900"]; // after Okabe and Ito
  const NARROW_PX = 480;
  const TILED_SIDE_PX = 470; // the side of the ternary that the server sizes a map's tiles for
  const LEGEND_ENTRY_PX = 220;
  const FEW_POINTS = 40;
  const CELL_PX = 18;
  const SIN_60 = Math.sqrt(3) / 2;
  let loading;

  const plotly = () =>
    (loading ??= new Promise((loaded) => {
      const src = document.querySelector("meta[name=plotly]").content;
      document.head.append(Object.assign(document.createElement("script"), { src, onload: loaded }));
    }));

  function template() {
    const [ink, grid, paper] = dark.matches ? ["#c9d0db", "#333c4b", "#1a202b"] : ["#2c333f", "#e1e5eb", "#ffffff"];
    const axis = { gridcolor: grid, linecolor: grid, zerolinecolor: grid };
    return {
      layout: {
        colorway: dark.matches ? COLOURS.with(0, "#3fa2e0") : COLOURS,
        font: { color: ink, family: getComputedStyle(document.body).fontFamily, size: 13 },
        paper_bgcolor: paper,
        plot_bgcolor: paper,
        margin: { l: 56, r: 20, t: 24, b: 48 },
        legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
        xaxis: { ...axis, automargin: true },
        yaxis: { ...axis, automargin: true },
        ternary: { bgcolor: paper, aaxis: axis, baxis: axis, caxis: axis },
      },
    };
  }

  // On a phone the triangle takes the whole width, and its colour bar moves below it.
  function fittedTernary({ data, layout }, width, height) {
    const narrow = width < NARROW_PX;
    const bars = [layout.coloraxis?.colorbar, ...data.map((trace) => trace.marker?.colorbar)].filter(Boolean);
    const { margin, ternary } = layout;
    const entries = data.filter((trace) => trace.showlegend !== false).length;
    const legendRows = narrow ? entries : Math.ceil(entries / Math.floor(width / LEGEND_ENTRY_PX));
    margin.t += 20 * legendRows;
    if (narrow) Object.assign(margin, { l: 24, r: 32, b: bars.length ? 136 : 64 });
    const across = width - margin.l - margin.r - (bars.length && !narrow ? 40 : 0);
    const side = Math.min(across, (height - margin.t - margin.b) / SIN_60);
    const inner = SIN_60 * side;
    height = margin.t + inner + margin.b;
    layout.legend = { ...layout.legend, orientation: narrow ? "v" : "h", x: 0, y: 1 + 40 / inner, yanchor: "bottom" };
    if (narrow) {
      for (const bar of bars) {
        Object.assign(bar, { orientation: "h", len: 1, y: -60 / inner, yanchor: "top" });
        bar.title.side = "bottom";
      }
      // The lower corners have room only for their element. The top one gives the unit.
      for (const { title } of [ternary.baxis, ternary.caxis]) title.text = title.text.split(" ")[0];
    }
    const tiles = data.find((trace) => trace.marker?.symbol === "hexagon");
    if (tiles) {
      tiles.marker.size *= side / TILED_SIDE_PX;
      spaceOut(data.filter((trace) => trace !== tiles && trace.marker?.symbol !== "star"), side);
    }
    return { data, layout: { ...layout, height } };
  }

  // The same for a wafer's map, which is as high as it is wide.
  function fittedMap({ data, layout }, width) {
    if (!layout.yaxis?.scaleanchor || width >= NARROW_PX) return { data, layout };
    for (const { colorbar } of data.map((trace) => trace.marker ?? {})) {
      if (!colorbar) continue;
      Object.assign(colorbar, { orientation: "h", len: 1, y: -0.22, yanchor: "top" });
      colorbar.title.side = "bottom";
    }
    return { data, layout };
  }

  // Where measured points would hide the map under them, draw smaller ones, and one to a cell.
  function spaceOut(traces, side) {
    const taken = new Set();
    if (traces.reduce((count, trace) => count + trace.a.length, 0) <= FEW_POINTS) return;
    // The rarest kind claims its cells first, so that a lone result is not the one left out.
    for (const trace of traces.toSorted((one, other) => one.a.length - other.a.length)) {
      const cellOf = (at) => [trace.a, trace.b].map((shares) => Math.round((shares[at] * side) / 100 / CELL_PX)).join();
      const kept = trace.a.map((_, at) => !taken.has(cellOf(at)) && taken.add(cellOf(at)));
      const total = kept.length;
      for (const part of [trace, trace.marker]) {
        for (const [key, values] of Object.entries(part)) if (Array.isArray(values)) part[key] = values.filter((_, at) => kept[at]);
      }
      trace.marker.size = CELL_PX / 3.2;
      if (trace.a.length < total) trace.name += " (some)";
    }
  }

  function plain(html) {
    return new DOMParser().parseFromString(html.replaceAll("<br>", " "), "text/html").body.textContent.trim();
  }

  // Text that a spreadsheet would run as a formula gets an apostrophe in front.
  function cell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /[<&]/.test(value) ? plain(value) : value;
    return `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  }

  // A trace's columns as [heading, values]. The headings are the titles of its axes and colour bar.
  function columnsOf(trace, layout) {
    const title = (part, otherwise) => plain(part?.title?.text ?? otherwise);
    const axis = (name) => title(layout[`${name}axis${trace[`${name}axis`]?.slice(1) ?? ""}`] ?? layout.ternary?.[`${name}axis`], name);
    const scale = title(trace.colorbar ?? trace.marker?.colorbar ?? layout.coloraxis?.colorbar, "Value");
    if (Array.isArray(trace.z?.[0])) {
      const each = (value) => trace.z.flatMap((line, j) => line.map((_, i) => value(i, j)));
      return [[axis("x"), each((i) => trace.x?.[i] ?? i)], [axis("y"), each((_, j) => trace.y?.[j] ?? j)], [scale, trace.z.flat()]];
    }
    const columns = [..."xyabc"].flatMap((name) => {
      const [values, bars] = [trace[name], trace[`error_${name}`]];
      const end = (sign, lengths) => lengths && values.map((value, at) => Number((value + sign * lengths[at]).toPrecision(12)));
      return [
        [axis(name), values],
        [`${axis(name)} (low)`, end(-1, bars?.arrayminus ?? bars?.array)],
        [`${axis(name)} (high)`, end(1, bars?.array)],
      ];
    });
    const colours = trace.marker?.color;
    if (Array.isArray(colours) && !colours.some((colour) => typeof colour === "string")) columns.push([scale, colours]);
    return [...columns, ["Label", trace.text]].filter(([, values]) => Array.isArray(values) && values.length);
  }

  function csvOf({ data, layout = {} }) {
    const tables = data.map((trace) => new Map(columnsOf(trace, layout)));
    const headings = [...new Set(tables.flatMap((table) => [...table.keys()]))];
    const rows = tables.flatMap((table, at) =>
      ([...table.values()][0] ?? []).map((_, row) => [data[at].name ?? "", ...headings.map((heading) => table.get(heading)?.[row])]),
    );
    return "\ufeff" + [["Series", ...headings], ...rows].map((line) => line.map(cell).join(",")).join("\r\n");
  }

  function button(text, onclick) {
    return Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: text, onclick });
  }

  customElements.define("alloy-plot", class extends HTMLElement {
    static observedAttributes = ["figure"];

    connectedCallback() {
      if (this.canvas) return;
      this.canvas = document.createElement("div");
      this.canvas.style.height = `${this.getAttribute("height")}px`;
      const saves = Object.assign(document.createElement("div"), { className: "saves" });
      saves.append(...["png", "svg"].map((format) => button(`Save ${format.toUpperCase()}`, () => this.saveImage(format))), button("Save data", () => this.saveData()));
      this.replaceChildren(this.canvas, saves);
      // This also fires when a fold first shows the plot.
      new ResizeObserver(() => this.clientWidth !== this.drawnWidth && this.draw()).observe(this);
      dark.addEventListener("change", () => this.draw());
    }

    attributeChangedCallback() {
      if (this.canvas) this.draw();
    }

    get figure() {
      return JSON.parse(this.getAttribute("figure"));
    }

    get fileName() {
      return (document.querySelector(".practice") ? "Simulated " : "") + this.ariaLabel;
    }

    async draw() {
      if (!this.clientWidth) return;
      await plotly();
      const width = this.clientWidth;
      // An update keeps the reader's zoom. It also keeps the old margins, so a new width starts afresh.
      const afresh = width !== this.drawnWidth;
      this.drawnWidth = width;
      const height = Number(this.getAttribute("height"));
      const figure = this.figure;
      const { data, layout } = figure.layout.ternary ? fittedTernary(figure, width, height) : fittedMap(figure, width);
      this.canvas.style.height = `${layout.height ?? height}px`;
      const config = { displayModeBar: false, showSendToCloud: false };
      Plotly[afresh ? "newPlot" : "react"](this.canvas, data, { template: template(), uirevision: 1, ...layout, width }, config);
      if (!afresh) return;
      this.canvas.on("plotly_click", ({ points: [{ customdata, data: { meta } }] }) => {
        const path = meta?.replace("{}", customdata) ?? [customdata].flat()[0];
        if (/^\/\w/.test(path)) location.href = path;
      });
    }

    saveImage(format) {
      const { data, layout, clientWidth: width, clientHeight: height } = this.canvas;
      const mark = { text: "Simulated", xref: "paper", yref: "paper", x: 1, y: 1, yanchor: "bottom", showarrow: false };
      const annotations = [...(layout.annotations ?? []), ...(document.querySelector(".practice") ? [mark] : [])];
      Plotly.downloadImage({ data, layout: { ...layout, annotations } }, { format, scale: format === "png" ? 2 : 1, width, height, filename: this.fileName });
    }

    // The page may hold only some of the points. Asked for every point, it gives them all.
    async whole() {
      let plot = this;
      if (this.hasAttribute("source")) {
        const reply = await fetch(this.getAttribute("source"), { headers: { "Every-Point": "yes" }, cache: "no-store" });
        const page = new DOMParser().parseFromString(await reply.text(), "text/html");
        plot = [...page.querySelectorAll("alloy-plot")].find((one) => one.ariaLabel === this.ariaLabel);
      }
      return JSON.parse(plot.getAttribute("whole") ?? plot.getAttribute("figure"));
    }

    async saveData() {
      const figure = await this.whole().catch(() => alert("The data could not be fetched. Reload the page and try again."));
      if (!figure) return;
      const href = URL.createObjectURL(new Blob([csvOf(figure)], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${this.fileName}.csv` }).click();
    }
  });
})();
