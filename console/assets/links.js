// Streamlit follows the browser's history, so a link between pages need not load the whole app again.
if (!window.tellwellLinks) {
  window.tellwellLinks = true;
  const go = (address) => {
    history.pushState({}, "", address);
    window.dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
  };
  const clicked = (event, selector) =>
    event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey
      ? null
      : event.target.closest(selector);

  document.addEventListener("click", (event) => {
    const link = clicked(event, "a.tw-link");
    if (!link) return;
    event.preventDefault();
    go(link.href);
  });

  // Streamlit keeps the query when the sidebar's link is to the page that is open, so one record would never lead
  // back to its list. This notices that before Streamlit's own handler, and acts after it, since on a phone that
  // handler closes the sidebar.
  document.addEventListener(
    "click",
    (event) => {
      const link = clicked(event, "a[data-testid=stSidebarNavLink][aria-current=page]");
      if (link && location.search) setTimeout(go, 0, location.pathname);
    },
    { capture: true },
  );
}
