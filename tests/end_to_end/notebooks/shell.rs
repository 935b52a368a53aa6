//! `coilpen shell` and `coilpen session`.

use std::fs::{self, File};

use super::{ENDLESS, Rig};
use crate::harness::{GATED, Home, Process, until};

#[tokio::test]
async fn piped_cells_share_variables_on_an_embedded_server() {
    let home = Home::new();
    let input = "def double(n):\n    m = n\n\n    return m * 2\nx = double(\n21)\nx = 0; 1 / 0\nx\n\
                 display({'image/png': b'picture'}, raw=True)\nexit\nprint('after')\n";
    let mut command = home.coilpen(&["shell", "--rollback", "--images", "images"]);
    let finished = Process::run(command.stdin(File::open(home.write("piped", input)).unwrap())).await;
    finished.assert(1, "42\n");
    finished.assert_complains(1, "as they were before");
    let [image] = &home.find("display-*.png")[..] else { panic!("{finished:?}") };
    finished.assert_complains(1, image.file_name().unwrap().to_str().unwrap());
    assert_eq!(fs::read(image).unwrap(), b"picture");
}

#[tokio::test]
async fn a_session_keeps_its_variables_through_interrupts_and_says_when_they_are_gone() {
    let rig = Rig::start(&[]).await;
    let id = rig.session().await;
    rig.pipe(&["shell", "--session", &id], "x = 5").await.assert(0, "");

    for by_ctrl_c in [true, false] {
        let mut run = Process::start(&mut rig.command(&["session", "run", &id, "-c", ENDLESS]));
        until("the cell has begun", || run.stdout() == "begun\n").await;
        if by_ctrl_c {
            run.press_ctrl_c();
        } else {
            assert!(rig.run(&["session", "interrupt", &id]).await.stdout.starts_with("interrupted"));
        }
        run.finish().await.assert_complains(130, "KeyboardInterrupt");
    }
    rig.run(&["session", "run", &id, "-c", "x"]).await.assert(0, "5\n");

    let early = rig.run(&["session", "run", &id, "--wait", "100ms", "-c", GATED]).await;
    early.assert_complains(75, "session wait");
    until("the cell has begun", || !rig.home.find("starts").is_empty()).await;
    rig.home.open_gate();
    let late = rig.run(&["session", "wait", &id]).await;
    assert_eq!((late.code, early.stdout + &late.stdout), (Some(0), "before\nafter\n".to_owned()));

    rig.run(&["session", "restart", &id]).await.assert(0, "restarted\n");
    rig.pipe(&["shell", "--session", &id], "x").await.assert_complains(1, "new sandbox");
    assert!(rig.run(&["session", "list"]).await.stdout.contains(&format!("{id}  idle")));
    rig.run(&["session", "delete", &id]).await.assert(0, "deleted\n");
    rig.run(&["session", "get", &id]).await.assert_complains(2, "SESSION_NOT_FOUND");
}
