//! Interrupts, deadlines and cancellation.

use super::*;
use crate::harness::assert_failed;

on_both_tiers!(
    an_interrupt_keeps_the_variables,
    a_deadline_keeps_the_variables_unless_the_code_ignores_it,
    a_program_that_signals_its_group_spares_the_session,
);

const DEAF: &str =
    "import time\nprint('begun')\nwhile True:\n  try: time.sleep(600)\n  except KeyboardInterrupt: print('no')";

async fn an_interrupt_keeps_the_variables(site: &Site) {
    let notebook = site.open().await;
    notebook.printed("import asyncio\nkept = 7").await;
    assert_eq!(notebook.interrupt("").await, "");
    for code in
        [STAY, "print('begun')\nwhile True: pass", "!echo begun; sleep 600", "print('begun')\nawait asyncio.sleep(600)"]
    {
        let mut running = notebook.begin(cell(code)).await;
        assert_eq!(notebook.interrupt("another").await, "");
        assert_eq!(notebook.interrupt(&running.id()).await, running.id());
        let execution = running.finish().await;
        assert_eq!(assert_failed(&execution, Status::Cancelled, Cause::Cancelled).0.r#type, "KeyboardInterrupt");
        assert_eq!(
            (&*about(&execution).execution_status, execution.stdout.starts_with("begun")),
            ("interrupted", true)
        );
    }
    let running = notebook.begin(cell(STAY)).await;
    assert!(!about(&notebook.client.cancel(&running.id()).await).variables_lost);
    assert_eq!(notebook.printed("print(kept)").await, "7");
}

#[tokio::test]
async fn code_that_catches_an_interrupt_gets_only_one() {
    let notebook = NAMESPACES.open().await;
    let code = "import time\ntry:\n  print('begun')\n  time.sleep(600)\nexcept KeyboardInterrupt:\n  time.sleep(2)";
    let mut running = notebook.begin(cell(code)).await;
    notebook.interrupt("").await;
    assert_eq!(running.finish().await.status(), Status::Succeeded);
}

/// Another thread takes the signal, which leaves the first just as if it had come before its blocking call.
#[tokio::test]
async fn an_interrupt_that_does_not_end_a_blocking_call_is_still_heard() {
    let notebook = NAMESPACES.open().await;
    let code = "import signal, threading, time\nthreading.Thread(target=time.sleep, args=[600]).start()\n\
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\nprint('begun')\ntime.sleep(600)";
    let mut running = notebook.begin(cell(code)).await;
    notebook.interrupt("").await;
    assert_failed(&running.finish().await, Status::Cancelled, Cause::Cancelled);
}

async fn a_deadline_keeps_the_variables_unless_the_code_ignores_it(site: &Site) {
    let notebook = site.open().await;
    notebook.printed("kept = 7").await;
    for (code, deadline) in [(STAY, 0.001), (STAY, 0.5), ("!sleep 600", 0.5)] {
        let late = notebook.send(RunCellRequest { deadline: seconds(deadline), ..cell(code) }).await;
        assert_failed(&late, Status::ResourceLimit, Cause::Timeout);
        assert_eq!(notebook.printed("print(kept)").await, "7");
    }
    let mut running = notebook.begin(cell(DEAF)).await;
    while !running.stdout().ends_with(b"no\n") {
        notebook.interrupt("").await;
        assert!(running.advance().await);
    }
    let killed = notebook.client.cancel(&running.id()).await;
    assert!(about(&killed).variables_lost && killed.stdout.starts_with("begun\nno\n"), "{killed:#?}");
    assert_replaced(&notebook, "had to be killed").await;
}

async fn a_program_that_signals_its_group_spares_the_session(site: &Site) {
    let notebook = site.open().await;
    assert_eq!(
        notebook.printed("kept = 7\n!timeout 0.1 sleep 600\nprint(_exit_code)").await.lines().last(),
        Some("124")
    );
    let code = "import os, subprocess\nchild = subprocess.Popen(['sleep', '600'], start_new_session=True)\n\
                os.killpg(os.getpgid(child.pid), 15)\nprint(child.wait())\nkept = 8\n1 / 0";
    let undone = notebook.send(undoable(code)).await;
    assert_eq!((&*undone.stdout, about(&undone).rolled_back), ("-15\n", true), "{undone:#?}");
    let code = "import multiprocessing, time\nfor _ in range(20):\n  \
                child = multiprocessing.get_context('fork').Process(target=time.sleep, args=[600])\n  \
                child.start(); child.terminate(); child.join()\nprint(kept, child.exitcode)";
    assert_eq!(notebook.printed(code).await, "7 -15");
}
