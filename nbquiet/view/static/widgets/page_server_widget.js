// The browser's end of the page server: a widget that is never displayed, and only carries questions.

export default {
  /** @param {{model: any}} widget */
  initialize({ model }) {
    const page = /** @type {any} */ (globalThis);
    const name = Math.random();
    /** @type {Map<string, (reply: object) => void>} */
    const waiting = new Map();
    model.on("msg:custom", (/** @type {{id: string}} */ reply) => {
      waiting.get(reply.id)?.(reply);
      waiting.delete(reply.id);
    });
    const manager = model.widget_manager;
    const kernel = manager?.kernel; // Only JupyterLab and Notebook 7 offer the kernel.
    let restarted = false;
    kernel?.statusChanged?.connect(() => (restarted ||= /restarting|dead/.test(kernel.status)));
    page.nbquietPagers ??= new Map();
    page.nbquietPagers.set(name, {
      manager,
      runs: () => model.get("runs"),
      status() {
        if (kernel === null || restarted || kernel?.isDisposed) return "gone";
        return kernel?.status ?? "";
      },
      /** @param {object} request */
      ask: (request) =>
        new Promise((resolve) => {
          const id = Math.random().toString(36);
          waiting.set(id, resolve);
          model.send({ ...request, id });
        }),
    });
    document.head.append(Object.assign(document.createElement("script"), { textContent: model.get("loader") }));
    const announce = () => dispatchEvent(new Event("nbquietpager"));
    model.on("change:runs", announce);
    announce();
    return () => page.nbquietPagers.delete(name);
  },
};
