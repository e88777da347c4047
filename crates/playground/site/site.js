// The consent banner and the street suggestions.
(() => {
  const consent = document.getElementById("consent");
  for (const button of consent?.querySelectorAll("button") ?? []) {
    button.addEventListener("click", () => {
      document.cookie = `consent=${button.value}; path=/`;
      consent?.remove();
    });
  }

  const street = document.getElementById("street");
  const list = document.getElementById("streets");
  const chosen = document.querySelector("[name=street_id]");
  if (!(street instanceof HTMLInputElement && list && chosen instanceof HTMLInputElement)) return;

  /** @param {[number, string][]} streets */
  const offer = (streets) => {
    const options = streets.map(([id, name]) => {
      const option = Object.assign(document.createElement("li"), { role: "option", textContent: name });
      option.addEventListener("click", () => {
        [chosen.value, street.value] = [String(id), name];
        offer([]);
      });
      return option;
    });
    list.replaceChildren(...options);
    list.hidden = !options.length;
    street.ariaExpanded = String(options.length > 0);
  };

  street.addEventListener("input", async () => {
    const typed = street.value;
    chosen.value = "";
    const streets = typed.length < 2 ? [] : await (await fetch(`/report/streets?${new URLSearchParams({ street: typed })}`)).json();
    if (street.value === typed) offer(streets);
  });
})();
