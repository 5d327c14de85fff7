// Forms are sent by htmx and never redrawn, so a refusal leaves all that was typed in place.
(() => {
  const pageKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const isPoll = (element) => "pulse" in element.dataset;
  const offline = document.getElementById("offline");
  let problemCount = 0;

  document.addEventListener("htmx:config:request", (event) => {
    const { sourceElement: source, request } = event.detail.ctx;
    if (isPoll(source)) {
      // A redraw would pull a form from under someone who is filling it in.
      if (document.hidden || source.querySelector(".popover[open]")) event.preventDefault();
      request.headers["X-Pulse"] = source.dataset.pulse;
    } else if (request.method === "POST" && !("unstored" in source.dataset)) {
      request.headers["Idempotency-Key"] = pageKey; // a double click or a retry stores nothing new
    }
  });

  document.addEventListener("htmx:after:request", (event) => {
    const { sourceElement: source, response, text } = event.detail.ctx;
    offline.hidden = !isPoll(source) || response.status < 400;
    if (response.status >= 400) event.preventDefault();
    if (isPoll(source) || "unstored" in source.dataset) return;
    const isJson = response.headers.get("content-type")?.includes("json");
    const unexplained = [{ field: "", message: `Not saved: ${text.slice(0, 100) || response.status}` }];
    show(source, response.status < 400 ? [] : isJson ? JSON.parse(text).detail : unexplained);
  });

  document.addEventListener("htmx:error", ({ detail: { ctx } }) => {
    if (!ctx || ctx.response) return;
    if (isPoll(ctx.sourceElement)) offline.hidden = false;
    else show(ctx.sourceElement, [{ field: "", message: "Alloyloop did not answer. Try again: nothing is saved twice." }]);
  });

  function show(source, problems) {
    const form = source.closest("form") ?? source.parentElement;
    form.querySelectorAll(".problem").forEach((note) => note.remove());
    form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
    for (const { field, message } of problems) {
      const input = fieldAt(form, field);
      const note = Object.assign(document.createElement("small"), { className: "problem", role: "alert" });
      note.id = `problem-${++problemCount}`;
      note.textContent = input || !field ? message : `${field}: ${message}`;
      if (input?.name) {
        input.setAttribute("aria-invalid", "true");
        input.setAttribute("aria-errormessage", note.id);
        input.after(note);
      } else (input ?? form).append(note);
      for (let fold = note; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    }
    form.querySelector(".problem")?.scrollIntoView({ block: "nearest" });
    form.querySelector("[aria-invalid]")?.focus();
  }

  // The field that a problem names, or else the nearest one around or inside that part of the entry.
  function fieldAt(form, path) {
    const fields = [...form.querySelectorAll("[name]:enabled:not([type=hidden]), [data-field]")];
    const pathOf = (field) => (field.dataset.field ?? field.name).replace(/\[(\d*)\]/g, ".$1").replace(/\.$/, "");
    const where = (test) => fields.find((field) => test(pathOf(field)));
    return !path ? null : (
      where((own) => own === path) ??
      where((own) => own.endsWith(`.${path}`)) ??
      where((own) => own.startsWith(`${path}.`)) ??
      fields.findLast((field) => path.startsWith(`${pathOf(field)}.`))
    );
  }

  // A checkbox with data-shows switches fieldsets on and off; one that is off is not sent.
  function applySwitches() {
    for (const box of document.querySelectorAll("input[data-shows]")) {
      const scope = box.closest("[data-repeated], form");
      for (const part of scope.querySelectorAll(box.dataset.shows)) part.hidden = part.disabled = !box.checked;
    }
  }

  document.addEventListener("change", ({ target }) => {
    applySwitches();
    if (!target.dataset.sputters || target.form.querySelector("[name$=points]")?.value) return;
    const lit = [...target.form.querySelectorAll("[data-sputters]:checked")];
    const order = target.form.querySelector("[data-elements]");
    if (!order) return;
    const sputtered = lit.flatMap((box) => box.dataset.sputters.split(" "));
    const kept = order.value.split(" ").filter((element) => sputtered.includes(element));
    order.value = [...new Set([...kept, ...sputtered])].join(" ");
  });

  // Repeated rows: data-adds copies its list's <template>, and data-removes takes its own row away.
  document.addEventListener("click", ({ target }) => {
    for (const menu of document.querySelectorAll(".menu[open], .popover[open]")) menu.open = menu.contains(target);
    const row = target.matches("[data-removes]") && target.closest("[data-repeated]");
    const list = row ? row.parentElement : target.dataset.adds && document.querySelector(target.dataset.adds);
    if (!list) return;
    const template = list.querySelector("template");
    if (row) row.remove();
    else template.before(template.content.cloneNode(true));
    const rows = list.querySelectorAll("[data-repeated]");
    rows.forEach((each, at) => {
      for (const input of each.querySelectorAll("[name]")) input.name = input.name.replace(/\[\d+\]/, `[${at}]`);
    });
    applySwitches();
    const first = !row && rows[rows.length - 1].querySelector("input, select");
    if (first?.dataset?.numbered) first.value = first.dataset.numbered + rows.length;
    if (first) first.focus();
  });

  document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
    if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
    if (key === "Escape") document.querySelectorAll(".menu[open], .popover[open]").forEach((menu) => (menu.open = false));
  });

  // Spreadsheet cells pasted into a data-grid fill its boxes rightwards and downwards from there.
  document.addEventListener("paste", (event) => {
    const grid = event.target.closest("[data-grid]");
    const text = event.clipboardData.getData("text").replace(/[\r\n]+$/, "");
    if (!grid || !/[\t\n]/.test(text)) return;
    event.preventDefault();
    const boxes = [...grid.rows].map((row) => [...row.querySelectorAll("input:not([type])")]);
    const top = boxes.findIndex((row) => row.includes(event.target));
    const left = boxes[top]?.indexOf(event.target);
    const lines = text.split(/\r?\n/).map((line) => line.split("\t"));
    const fits = lines.every((cells, down) => boxes[top + down]?.[left + cells.length - 1]);
    if (fits) lines.forEach((cells, down) => cells.forEach((cell, across) => (boxes[top + down][left + across].value = cell)));
    show(grid, fits ? [] : [{ field: event.target.name, message: "The pasted cells do not fit from here. Copy only the values." }]);
  });

  // A search keeps its filters in the address, without the blank ones.
  document.querySelector("form[data-tidy]")?.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) {
      formData.delete(name);
      if (value) formData.append(name.replace(/\.$/, ""), value);
    }
    if (!formData.has("since") && !formData.has("until")) formData.delete("zone");
  });

  applySwitches();
  document.addEventListener("htmx:after:settle", applySwitches);
})();
