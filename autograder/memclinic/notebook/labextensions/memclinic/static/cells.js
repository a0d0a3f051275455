// Numbers the lines of %%answer and %%isolated cells, since crash reports cite them, and has the
// editor treat those in C++ or CUDA as C++.
const CPP = "text/x-c++src";
const MAGIC = /^\s*%%(answer|extension|isolated)\b/;

// An answer's first line does not name its language, and a Python answer may quote a kernel.
function isCpp(text) {
  const named = /^\s*%%isolated\s+(\w+)/.exec(text);
  if (named) return !["python", "sh"].includes(named[1]);
  return /^#include\b|\b__global__\b/m.test(text) && !/^(import|from|def) /m.test(text);
}

function follow(cell, notebook, languages) {
  let numbered = false;
  const update = async () => {
    // The editor loads a language in the background, and keeps whichever arrives last.
    await languages.getLanguage(cell.model.mimeType);
    if (cell.isDisposed) return;
    const text = cell.model.sharedModel.getSource();
    const ours = MAGIC.test(text);
    if (ours && isCpp(text)) cell.model.mimeType = CPP;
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

export function activate({ tracker, languages }) {
  const followed = new WeakSet();
  const attach = ({ content: notebook }) => {
    const scan = () => {
      for (const cell of notebook.widgets) {
        if (cell.model.type === "code" && !followed.has(cell)) {
          followed.add(cell);
          follow(cell, notebook, languages);
        }
      }
    };
    notebook.modelContentChanged.connect(scan);
    scan();
  };
  tracker.forEach(attach);
  tracker.widgetAdded.connect((_, panel) => attach(panel));
}
