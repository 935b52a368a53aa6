use coilpen_store::*;

use crate::fixture::*;

on_both!(
    an_entry_is_its_tenants_and_its_kinds_alone_until_it_is_deleted,
    a_full_vault_takes_a_new_value_and_no_new_name,
    pages_hold_each_entry_once,
    reencryption_never_undoes_a_change_made_meanwhile
);

fn secret<'a>(token: &'a Token, name: &'a str) -> EntryName<'a> {
    EntryName { tenant: &token.tenant, kind: EntryKind::Secret, name }
}

async fn save(store: &Store, token: &Token, name: &str, encrypted: &[u8], time: i64) -> Option<Entry> {
    store.put_entry(secret(token, name), b"", encrypted, 4, &by(token, time)).await.unwrap()
}

async fn an_entry_is_its_tenants_and_its_kinds_alone_until_it_is_deleted(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let (other, at) = (tenant(&store, "second").await, secret(&token, "a"));
    save(&store, &token, "a", b"old", 10).await.unwrap();
    let saved = store.put_entry(at, b"\0\xff", b"", 4, &by(&token, 20)).await.unwrap();
    let expected =
        Entry { name: "a".into(), definition: vec![0, 255], encrypted: vec![], create_time: 10, update_time: 20 };
    assert_eq!(saved.as_ref(), Some(&expected));

    for elsewhere in [secret(&other, "a"), EntryName { kind: EntryKind::Tool, ..at }] {
        assert_eq!(store.entry(elsewhere).await.unwrap(), None);
        assert!(!store.delete_entry(elsewhere, &by(&token, 30)).await.unwrap());
    }
    assert_eq!(store.entry(at).await.unwrap(), Some(expected));
    assert!(store.delete_entry(at, &by(&token, 40)).await.unwrap());
    assert_eq!(store.entry(at).await.unwrap(), None);
    assert_eq!(fixture.count("admin_changes WHERE subject_id = 'secret/a'").await, 3);
}

async fn a_full_vault_takes_a_new_value_and_no_new_name(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    for name in ["a", "b", "c", "d"] {
        save(&store, &token, name, b"1", 10).await.unwrap();
    }
    assert_eq!(save(&store, &token, "e", b"1", 10).await, None);
    assert_eq!(save(&store, &token, "a", b"2", 10).await.unwrap().encrypted, b"2");
    assert!(save(&store, &tenant(&store, "second").await, "e", b"1", 10).await.is_some());
}

async fn pages_hold_each_entry_once(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    for name in ["ab", "a_c", "a1", "a"] {
        save(&store, &token, name, b"1", 10).await.unwrap();
    }
    let first = store.entries_after(secret(&token, ""), 3).await.unwrap();
    let second = store.entries_after(secret(&token, &first[2].name), 3).await.unwrap();
    let mut names: Vec<_> = first.iter().chain(&second).map(|entry| entry.name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["a", "a1", "a_c", "ab"]);
}

async fn reencryption_never_undoes_a_change_made_meanwhile(fixture: &Fixture) {
    let (store, token) = fixture.open().await;
    let mut renewed = Vec::new();
    for name in ["deleted", "kept", "saved"] {
        renewed.push((save(&store, &token, name, b"old", 10).await.unwrap(), b"renewed".to_vec()));
    }
    store.delete_entry(secret(&token, "deleted"), &by(&token, 20)).await.unwrap();
    save(&store, &token, "saved", b"newer", 20).await.unwrap();

    assert_eq!(store.reencrypt_entries(&token.tenant, EntryKind::Secret, &renewed, &by(&token, 30)).await.unwrap(), 1);
    let entries = store.entries_after(secret(&token, ""), 9).await.unwrap();
    let left: Vec<_> = entries.iter().map(|entry| (&entry.encrypted[..], entry.update_time)).collect();
    assert_eq!(left, [(&b"renewed"[..], 10), (b"newer", 20)]);
    assert_eq!(store.changes(&token.tenant).await.unwrap().pop().unwrap().action, Action::ReencryptSecrets);
}
