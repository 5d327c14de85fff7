// <alloy-plot figure="{…}">: a Plotly figure in the page's colours, with its image and data to save.
(() => {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#b8a900"]; // after Okabe and Ito
  const COLUMNS = ["x", "y", "z", "a", "b", "c", "text"];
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

  // Text that a spreadsheet would run as a formula gets an apostrophe in front.
  function cell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = new DOMParser().parseFromString(value.replaceAll("<br>", " "), "text/html").body.textContent;
    return `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  }

  function rowsOf(trace, at) {
    const name = trace.name ?? `series ${at + 1}`;
    if (Array.isArray(trace.z?.[0])) {
      return trace.z.flatMap((line, j) => line.map((z, i) => ({ name, x: trace.x?.[i] ?? i, y: trace.y?.[j] ?? j, z })));
    }
    const { marker, error_y: bars } = trace;
    const all = { ...Object.fromEntries(COLUMNS.map((c) => [c, trace[c]])), value: marker?.color, plus: bars?.array, minus: bars?.arrayminus };
    const columns = Object.entries(all).filter(([, values]) => Array.isArray(values));
    return (columns[0]?.[1] ?? []).map((_, i) => ({ name, ...Object.fromEntries(columns.map(([c, values]) => [c, values[i]])) }));
  }

  function csvOf({ data, layout = {} }) {
    const rows = data.flatMap(rowsOf);
    const columns = [...new Set(rows.flatMap(Object.keys))];
    const heading = (c) => (layout[`${c}axis`] ?? layout.ternary?.[`${c}axis`])?.title?.text ?? c;
    const lines = [columns.map(heading), ...rows.map((row) => columns.map((c) => row[c]))];
    return "\ufeff" + lines.map((line) => line.map(cell).join(",")).join("\r\n");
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
      saves.append(button("Save image", () => this.saveImage()), button("Save data", () => this.saveData()));
      this.replaceChildren(this.canvas, saves);
      new ResizeObserver(() => this.draw()).observe(this); // also fires when a fold first shows it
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
      const { data, layout } = this.figure;
      const first = !this.canvas.data;
      const config = { displayModeBar: false, showSendToCloud: false };
      await Plotly.react(this.canvas, data, { template: template(), uirevision: 1, ...layout, width: this.clientWidth }, config);
      if (!first) return;
      this.canvas.on("plotly_click", ({ points: [{ customdata }] }) => {
        const path = [customdata].flat()[0];
        if (/^\/\w/.test(path)) location.href = path;
      });
    }

    saveImage() {
      const { data, layout, clientWidth: width, clientHeight: height } = this.canvas;
      const mark = { text: "Simulated", xref: "paper", yref: "paper", x: 1, y: 1, yanchor: "bottom", showarrow: false };
      const annotations = [...(layout.annotations ?? []), ...(document.querySelector(".practice") ? [mark] : [])];
      Plotly.downloadImage({ data, layout: { ...layout, annotations } }, { format: "png", scale: 2, width, height, filename: this.fileName });
    }

    saveData() {
      const href = URL.createObjectURL(new Blob([csvOf(this.figure)], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${this.fileName}.csv` }).click();
    }
  });
})();
