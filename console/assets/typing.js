// Streamlit sends a text area's words only when it is left, so a reload would lose them. This sends them at each pause,
// by the keys with which a writer can.
if (!window.tellwellTyping) {
  window.tellwellTyping = true;
  let pause;
  document.addEventListener("input", (event) => {
    clearTimeout(pause);
    if (event.isComposing || !event.target.matches('[class*="st-key-compose"] textarea')) return;
    const keys = { key: "Enter", ctrlKey: true, metaKey: true, bubbles: true, cancelable: true };
    pause = setTimeout(() => event.target.dispatchEvent(new KeyboardEvent("keydown", keys)), 700);
  });
}
