document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-prints]")) print();
});

// The import form holds one table: a chosen file replaces pasted cells, and the other way round.
const importForm = document.getElementById("import");
importForm?.addEventListener("input", ({ target, inputType }) => {
  const { file, pasted } = importForm.elements;
  if (target === file) pasted.value = "";
  if (target !== pasted) return;
  file.value = "";
  if (inputType === "insertFromPaste") importForm.dispatchEvent(new Event("change"));
});
