// Numbers the lines of %%answer and %%isolated cells, since crash reports cite them, and has the
// editor treat those in C++ or CUDA as C++.
//
// JupyterLab loads an extension as a module federation container: an object with init() and get().
// That is small enough to write out, so the course needs neither Node.js nor a build.
(() => {
  const CPP = "text/x-c++src";
  const MAGIC = /^\s*%%(answer|isolated)\b/;
  // An answer's first line does not name its language, but no Python answer looks like this.
  const IS_CPP = /^\s*%%isolated\s+(cpp|cuda)\b|^\s*%%answer\b[^]*^(#include\s*[<"]|(extern "C" )?__global__\b)/m;

  function follow(cell, notebook) {
    let numbered = false;
    const update = () => {
      const text = cell.model.sharedModel.getSource();
      const ours = MAGIC.test(text);
      if (ours && IS_CPP.test(text)) cell.model.mimeType = CPP;
      else if (ours && cell.model.mimeType === CPP) cell.model.mimeType = notebook.codeMimetype;
      if (ours && (!numbered || cell.editor?.getOption("lineNumbers") === false)) {
        cell.updateEditorConfig({ lineNumbers: true });
        numbered = true;
      }
    };
    // The notebook resets each cell's type when its kernel starts, and its options with the settings.
    cell.model.mimeTypeChanged.connect(update, cell);
    cell.model.contentChanged.connect(update, cell);
    cell.inViewportChanged.connect(update, cell);
    update();
  }

  function activate(app, tracker) {
    const followed = new WeakSet();
    const attach = ({ content: notebook }) => {
      const scan = () => {
        for (const cell of notebook.widgets) {
          if (cell.model.type === "code" && !followed.has(cell)) {
            followed.add(cell);
            follow(cell, notebook);
          }
        }
      };
      notebook.modelContentChanged.connect(scan);
      scan();
    };
    tracker.forEach(attach);
    tracker.widgetAdded.connect((_, panel) => attach(panel));
  }

  let shared;
  (window._JUPYTERLAB ??= {}).memclinic = {
    init(scope) {
      shared = scope;
    },
    async get() {
      const [provider] = Object.values(shared["@jupyterlab/notebook"]);
      const { INotebookTracker } = (await provider.get())();
      const plugin = { id: "memclinic:cells", autoStart: true, requires: [INotebookTracker], activate };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
