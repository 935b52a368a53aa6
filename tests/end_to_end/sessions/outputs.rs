//! What a cell shows.

use super::*;

on_both_tiers!(c_code_and_children_are_heard_in_order, what_is_written_between_cells_comes_with_the_next);

/// Each output in order: a stream's text, or a display's plain text.
fn timeline(execution: &Execution) -> Vec<String> {
    let describe = |span: &OutputSpan| {
        let cut = |text: &str| -> String { text.chars().take(span.end as usize).skip(span.start as usize).collect() };
        match span.kind() {
            OutputKind::Stdout => format!("out {}", cut(&execution.stdout)),
            OutputKind::Stderr => format!("err {}", cut(&execution.stderr)),
            _ => {
                let display = &execution.displays[span.start as usize];
                format!("{:?} {}", display.kind(), str::from_utf8(&part(display, "text/plain").data).unwrap())
            }
        }
    };
    execution.outputs.iter().map(describe).collect()
}

fn part<'a>(display: &'a Display, mime_type: &str) -> &'a DisplayPart {
    display.parts.iter().find(|part| part.mime_type == mime_type).unwrap_or_else(|| panic!("{display:?}"))
}

#[tokio::test]
async fn text_and_displays_come_in_order_updated_and_cleared() {
    let notebook = NAMESPACES.open().await;
    let code = "import sys\nprint('día')\nbar = display(0, display_id=True)\nprint('ох', file=sys.stderr)\n\
                bar.update(50)\nprint('🦀')\n6 * 7";
    assert_eq!(timeline(&notebook.run(code).await), ["out día\n", "Display 50", "err ох\n", "out 🦀\n", "Result 42"]);
    let code =
        "from IPython.display import clear_output\nprint('a')\ndisplay(1)\nclear_output()\nbar.update(99)\nprint('b')";
    assert_eq!(timeline(&notebook.run(code).await), ["Update 99", "out b\n"]);

    let failed = notebook.run("print('so far')\ndef divide(): 1 / 0\ndivide()").await;
    let traceback = &failed.error.as_ref().unwrap().traceback;
    assert!(traceback.contains("1 / 0") && !traceback.contains('\x1b'), "{traceback}");
    assert_eq!(timeline(&failed), ["out so far\n"]);
}

#[tokio::test]
async fn each_type_of_display_arrives_as_its_bytes_and_a_large_one_by_reference() {
    let notebook = NAMESPACES.open().await;
    let shown: [(&str, &str, &[u8]); 7] = [
        (r"Image(b'\x89PNG\r\n\x1a\n\xff')", "image/png", b"\x89PNG\r\n\x1a\n\xff"),
        (r"Image(b'\xff\xd8\x00')", "image/jpeg", b"\xff\xd8\x00"),
        ("SVG('<svg/>')", "image/svg+xml", b"<svg/>"),
        ("HTML('<b>x</b>')", "text/html", b"<b>x</b>"),
        ("Markdown('*x*')", "text/markdown", b"*x*"),
        ("Latex('$x$')", "text/latex", b"$x$"),
        ("JSON([1])", "application/json", b"[1]"),
    ];
    notebook.printed("from IPython.display import *").await;
    for (code, mime_type, data) in shown {
        assert_eq!(part(&notebook.run(code).await.displays[0], mime_type).data, data, "{code}");
    }
    let large = notebook.run("HTML('ab' * 3_000_000)").await;
    let html = part(&large.displays[0], "text/html");
    assert!(html.data.is_empty());
    assert!(notebook.client.read(html.content_ref.as_ref().unwrap()).await == b"ab".repeat(3_000_000));

    let many = notebook.run("for n in range(40): display(HTML(f'{n:02}' * 100_000))").await;
    let last = part(&many.displays[39], "text/html").content_ref.as_ref().unwrap();
    assert!(notebook.client.read(last).await == b"39".repeat(100_000));
}

async fn c_code_and_children_are_heard_in_order(site: &Site) {
    let code = "import ctypes, os\nprint('python')\nos.write(1, b'raw\\n')\nos.system('echo child')\n!echo shell\n\
                display(1)\nos.system('echo complaint >&2')\ndisplay(2)\nctypes.CDLL(None).puts(b'C');";
    let expected = ["out python\nraw\nchild\nshell\n", "Display 1", "err complaint\n", "Display 2", "out C\n"];
    assert_eq!(timeline(&site.open().await.run(code).await), expected);
}

async fn what_is_written_between_cells_comes_with_the_next(site: &Site) {
    let (notebook, before, after) = (site.open().await, Gate::new(), Gate::new());
    let work = format!("{}\nprint('meanwhile')\n{}", before.wait(), after.wait());
    notebook.printed(&format!("import threading\nthreading.Thread(target=exec, args=[{work:?}, {{}}]).start()")).await;
    before.open(&site.home).await;
    after.open(&site.home).await;
    assert_eq!(notebook.printed("print('now')").await, "meanwhile\nnow");
}

#[tokio::test]
async fn a_long_progress_loop_leaves_room_for_what_follows_it() {
    let code = "from IPython.display import clear_output\nfor _ in range(10_100): clear_output(wait=True)\n\
                display('chart')\n'answer'";
    let execution = NAMESPACES.open().await.run(code).await;
    let kinds = Vec::from_iter(execution.displays.iter().map(Display::kind));
    assert_eq!(kinds, [DisplayKind::Display, DisplayKind::Result], "{:?}", execution.warnings);
}
