//! What code leaves in a repository for the host's git to trip over.

use super::{host::GitHost, *};

#[tokio::test]
async fn nothing_that_code_plants_in_a_repository_is_run_believed_or_followed() {
    for tier in TIERS {
        let home = Home::new();
        let host = GitHost::start(&home, "host").await;
        let commit = host.commit("project", &[("kept", b"1"), (".gitignore", b"*.log\n")]);
        let outside_commit = host.commit("outside", &[("precious", b"1")]);
        let outside = home.path().join("host/outside");
        let (_server, client) = Server::small(&home, &[&["--isolation-tier", tier][..], &ON_LOOPBACK].concat()).await;
        let bot = Bot(&client, "bot");
        bot.import(from(host.url("open/project"), "r")).await.unwrap();
        bot.plant(
            "t",
            &format!("Path('outside').write_text({:?})", format!("{}\n{outside_commit}", outside.display())),
        )
        .await;
        bot.plant("t", include_str!("plant.py")).await;

        let listed = bot.list().await;
        let listed: Vec<_> = listed.iter().map(|it| [&*it.repo_id, &it.branch, &it.commit]).collect();
        let borrower = ["borrower", "", &outside_commit];
        assert_eq!(
            listed,
            [borrower, ["default", "main", ""], ["link", "", ""], ["pointer", "", ""], ["r", "trunk", &commit]]
        );
        assert_reason(bot.get("linked").await, "REPOSITORY_NOT_FOUND");
        assert_reason(bot.get("borrower").await, "REPOSITORY_DAMAGED");
        assert_reason(bot.create("linked").await, "REPOSITORY_EXISTS");

        for (change, undo, is_dirty) in [
            ("Path('run.log').touch()", "pass", false),
            ("Path('kept').write_text('2')", "Path('kept').write_text('1')", true),
            ("os.rename('kept', 'kept.log')", "os.rename('kept.log', 'kept')", true),
            ("Path('new').touch()", "os.remove('new')", true),
            ("os.mkdir('d'); Path('d/.gitignore').write_text('*')", "os.remove('d/.gitignore')", true),
            ("pass", "pass", false),
        ] {
            bot.plant("t", &format!("os.chdir(repos / 'r')\n{change}")).await;
            assert_eq!(bot.is_dirty("r").await, is_dirty, "{change} on {tier}");
            bot.plant("t", &format!("os.chdir(repos / 'r')\n{undo}")).await;
        }

        for id in ["r", "link", "linked", "pointer"] {
            bot.delete(id).await.unwrap();
        }
        bot.plant(
            "t",
            "repos.rename(repos.with_name('was'))\nrepos.symlink_to(Path(open('outside').readline()).parent)",
        )
        .await;
        assert!(!bot.ids().await.contains(&"outside".into()));
        assert_reason(bot.delete("outside").await, "REPOSITORY_NOT_FOUND");
        bot.create("fresh").await.unwrap();
        assert!(!home.path().join("host/fresh").exists());
        assert_eq!(host.git("outside", &["status", "--short"]), "");
    }
}
