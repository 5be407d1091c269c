// Streamlit follows the browser's history, so a link between pages need not load the whole app again.
if (!window.tellwellLinks) {
  window.tellwellLinks = true;
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a.tw-link");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    history.pushState({}, "", link.href);
    window.dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
  });
}
