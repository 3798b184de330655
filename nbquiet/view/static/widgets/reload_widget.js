// A widget that is never displayed. It hands the notebook's connection to summary/reload.js.

export default {
  /** @param {{model: any}} widget */
  initialize({ model }) {
    const state = model.get("nbquiet");
    const source = !customElements.get(state.element) && (state.loader ?? sessionStorage.getItem(state.element));
    if (source) document.head.append(Object.assign(document.createElement("script"), { textContent: source }));
    customElements.whenDefined(state.element).then((/** @type {any} */ marker) => marker.hear(model.widget_manager, state));
  },
};
