// Sorts rows and picks among numbers that were computed beforehand. It computes no metric.

const natural = new Intl.Collator("en", { numeric: true }).compare;

for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const keyed = [...body.rows].map((row) => {
      const text = row.cells[heading.cellIndex].textContent;
      return { row, text, number: parseFloat(text.replace(/[,<>]/g, "")) };
    });
    // An undefined value comes last either way.
    const byNumber = (a, b) => isNaN(a.number) - isNaN(b.number) || sign * (a.number - b.number);
    keyed.sort(heading.matches(".text") ? (a, b) => sign * natural(a.text, b.text) : byNumber);
    body.replaceChildren(...keyed.map(({ row }) => row));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  });
}

const form = document.getElementById("threshold");
if (form) {
  const sliders = JSON.parse(form.querySelector("script").textContent);
  const { step, class: choice } = form.elements;
  const show = (event) => {
    const index = choice?.selectedIndex ?? 0;
    const { steps, start } = sliders[index];
    if (event?.target !== step) Object.assign(step, { max: steps.length - 1, value: start });
    for (const output of form.querySelectorAll("output")) output.value = steps[step.value][output.name];
    step.ariaValueText = steps[step.value].rounded;
    for (const figure of document.querySelectorAll(".follows")) {
      figure.querySelector(".chosen")?.classList.remove("chosen");
      figure.querySelectorAll(`.serie-${index + 1} circle`)[step.value]?.classList.add("chosen");
    }
  };
  form.addEventListener("input", show);
  show();
}
