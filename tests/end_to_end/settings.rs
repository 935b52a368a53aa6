//! Where settings come from, and what a bad one gets.

use std::{fs, net::TcpListener};

use crate::harness::{Home, Process, Server};

#[tokio::test]
async fn a_flag_a_variable_and_the_file_each_set_something() {
    let home = Home::new();
    home.write("coilpen.toml", "\u{feff}admin_token_file = 'from-file'\r\ndata_dir = 'overridden'\r\n");
    let mut command = home.coilpen(&["serve", "--database-url", "sqlite://from-flag.db"]);
    let _server = Server::start(command.env("COILPEN_DATABASE_URL", "sqlite://overridden.db"));
    let exists = ["from-flag.db", "data", "from-file", "overridden", "overridden.db"]
        .map(|name| home.path().join(name).exists());
    assert_eq!(exists, [true, true, true, false, false]);
}

#[tokio::test]
async fn the_data_folder_and_the_file_default_to_the_xdg_folders() {
    let home = Home::new();
    home.write("config/coilpen/coilpen.toml", "admin_token_file = 'beside-the-file'");
    let _server = Server::start(home.coilpen(&["serve"]).env_remove("COILPEN_DATA_DIR"));
    assert!(home.path().join("share/coilpen/coilpen.db").exists());
    assert!(home.path().join("config/coilpen/beside-the-file").exists());
}

#[tokio::test]
async fn run_takes_settings_from_the_working_folder_only_when_told_to() {
    let home = Home::new();
    home.write("coilpen.toml", "python = './planted'");
    let ignored = Process::run(&mut home.coilpen(&["run", "-c", "result = 1"])).await;
    ignored.assert(0, "1\n");
    ignored.assert_complains(0, "pass --config coilpen.toml");
    Process::run(&mut home.coilpen(&["run", "--config", "coilpen.toml", "-c", ""]))
        .await
        .assert_complains(125, "planted");
}

#[tokio::test]
async fn a_bad_setting_is_named_with_where_it_came_from() {
    let home = Home::new();
    let policy = |flags: &[&str]| home.coilpen(&[&["policy"], flags].concat());
    Process::run(&mut policy(&["--listen", "7420"])).await.assert_complains(2, "--listen");
    Process::run(policy(&[]).env("COILPEN_LOG_LEVEL", "loud"))
        .await
        .assert_complains(2, "COILPEN_LOG_LEVEL has a bad value");
    Process::run(policy(&[]).env("COILPEN_CONFIG", "absent.toml")).await.assert_complains(2, "cannot read absent.toml");
    home.write("coilpen.toml", "# ours\nlisen = '127.0.0.1:0'");
    Process::run(&mut policy(&[])).await.assert_complains(2, "`lisen` on line 2 of coilpen.toml is not a setting");
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let home = Home::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let busy = Process::run(&mut home.coilpen(&["serve", "--listen", &address])).await;
    busy.assert_complains(1, &format!("cannot listen on {address}: Address already in use"));

    home.write("data", "a file in the way");
    let blocked = Process::run(&mut home.coilpen(&["serve", "--listen", "127.0.0.1:0"])).await;
    blocked.assert_complains(1, "cannot create the data folder");
}

#[tokio::test]
async fn a_service_raises_its_limit_on_open_files() {
    let home = Home::new();
    let script = r#"ulimit -S -n 64 && exec "$0" policy"#;
    let server = Server::start(&mut home.coilpen_at("sh".as_ref(), &["-c", script, env!("CARGO_BIN_EXE_coilpen")]));
    let limits = fs::read_to_string(format!("/proc/{}/limits", server.process.pid())).unwrap();
    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    let [soft, hard, _] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
    assert_eq!(soft, hard);
}
