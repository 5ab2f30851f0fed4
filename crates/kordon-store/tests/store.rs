//! What the store promises, on SQLite, or on the PostgreSQL that `KORDON_TEST_POSTGRES` names.
#![cfg(test)]

use std::time::Duration;

use jiff::Timestamp;
use kordon_detect::{Class, Habit, Totals};
use kordon_store::audit::{Condition, Decision, Filter, Journal};
use kordon_store::{
    Answer, Errand, Held, Hold, HoldKind, Mark, MarkKind, MarkVersion, Offer, PinKind, Question,
    State, Store, Token, TokenDigest,
};
use kordon_wire::{Json, Object};
use serde_json::json;
use sqlx::{Connection, Executor};
use tokio::task::JoinSet;

const ODD: &str = r#"Привет, 100% 'quoted' "$1" \ ; --"#;
const HOUR: Duration = Duration::from_secs(3600);

/// Two handles on one store, as two processes would have.
struct Shared {
    stores: [Store; 2],
    _folder: tempfile::TempDir,
}

impl Shared {
    async fn new() -> Self {
        let (folder, mut url) =
            (tempfile::tempdir().unwrap(), std::env::var("KORDON_TEST_POSTGRES").ok());
        if let Some(url) = &mut url {
            let schema = format!("s{}", hex::encode(kordon_store::random::<8>()));
            let mut connection = sqlx::PgConnection::connect(url).await.unwrap();
            connection
                .execute(sqlx::AssertSqlSafe(format!("CREATE SCHEMA {schema}")))
                .await
                .unwrap();
            *url += &format!("?options[search_path]={schema}");
        }
        let connect = async || Store::connect(folder.path(), url.as_deref()).await.unwrap();
        Self { stores: tokio::join!(connect(), connect()).into(), _folder: folder }
    }

    /// How many of sixteen attempts at once succeed.
    async fn winners<F>(&self, attempt: impl Fn(Store) -> F) -> usize
    where
        F: Future<Output = bool> + Send + 'static,
    {
        let attempts: JoinSet<_> =
            self.stores.iter().cycle().take(16).cloned().map(attempt).collect();
        attempts.join_all().await.into_iter().filter(|has_won| *has_won).count()
    }
}

/// Longer than PostgreSQL allows in a key, even compressed, and with a character that it rejects.
fn hostile_text() -> String {
    (0..256).map(|_| hex::encode(kordon_store::random::<16>())).collect::<String>() + "\0'é"
}

#[tokio::test]
async fn an_approval_is_answered_once_and_spent_once() {
    let shared = Shared::new().await;
    let [store, _] = &shared.stores;
    let (question, arguments) =
        (&Question { tool: hostile_text(), ..Question::default() }, &json!({"n": 1}).into());
    let held =
        Held { id: "a", identity: "ann", fingerprint: "f", question, arguments, lifetime: HOUR };
    store.hold(&held).await.unwrap();
    store.hold(&Held { id: "expired", lifetime: Duration::ZERO, ..held }).await.unwrap();
    assert_eq!(store.open_approvals().await.unwrap().len(), 1);
    assert_eq!(store.held_arguments("a").await.unwrap().as_ref(), Some(arguments));
    assert!(store.approval_for("bob", "f").await.unwrap().is_none());

    let approval = store.approval_for("ann", "f").await.unwrap().unwrap();
    let answer = |store: Store| {
        let approval = approval.clone();
        async move { store.answer(&approval, Answer::Once, "bob").await.unwrap() }
    };
    assert_eq!(shared.winners(answer).await, 1);
    let spend =
        async |store: Store| store.move_approval("a", State::Approved, State::Spent).await.unwrap();
    assert_eq!(shared.winners(spend).await, 1);
    assert!(store.approval_for("ann", "f").await.unwrap().is_none());
}

#[tokio::test]
async fn a_standing_approval_is_one_identitys_until_it_is_revoked() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let names = ["send to bob@example.com".into(), ODD.to_owned()];
    let question = &Question { always: names.to_vec(), ..Question::default() };
    let held = Held {
        id: "a",
        identity: "ann",
        fingerprint: "f",
        question,
        arguments: &Json::NULL,
        lifetime: HOUR,
    };
    store.hold(&held).await.unwrap();
    assert!(
        store
            .answer(&store.approval("a").await.unwrap().unwrap(), Answer::Always, "ann")
            .await
            .unwrap()
    );
    let asked = [&*names[0], &names[1], "send to eve@example.com"];
    assert_eq!(other.standing_among("ann", &asked).await.unwrap().len(), 2);
    assert!(other.standing_among("bob", &asked).await.unwrap().is_empty());
    for standing in store.standing_approvals().await.unwrap() {
        assert!(
            names.contains(&standing.name) && store.revoke_approval(&standing.id).await.unwrap()
        );
    }
    assert!(other.standing_among("ann", &asked).await.unwrap().is_empty());
}

#[tokio::test]
async fn budgets_and_slots_are_never_overdrawn() {
    let shared = Shared::new().await;
    assert_eq!(
        shared
            .winners(async |store| store.spend("calls", 0, 5, u64::MAX, HOUR).await.unwrap())
            .await,
        5
    );
    assert_eq!(
        shared
            .winners(async |store| store.spend("bytes", 30, u32::MAX, 100, HOUR).await.unwrap())
            .await,
        3
    );
    assert_eq!(
        shared.winners(async |store| store.take_slot("three", 3).await.unwrap().is_some()).await,
        3
    );

    let [store, other] = &shared.stores;
    assert!(store.spend(ODD, 0, 1, 1, Duration::ZERO).await.unwrap());
    assert!(other.spend(ODD, 0, 1, 1, HOUR).await.unwrap());
    let holder = store.take_slot(ODD, 1).await.unwrap().unwrap();
    assert_eq!(other.take_slot(ODD, 1).await.unwrap(), None);
    store.keep_slot(&holder, Duration::ZERO).await.unwrap();
    assert!(other.take_slot(ODD, 1).await.unwrap().is_some());
}

#[tokio::test]
async fn a_token_works_until_it_expires_or_its_root_is_revoked() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let create = async |name: &str, root: &str, expires| {
        let token = Token {
            name: name.into(),
            root: root.into(),
            holder: 7,
            created: Timestamp::now(),
            expires,
        };
        store.create_token(&token).await.unwrap()
    };
    let works = async |secret: &Option<String>| {
        other.token::<u8>(TokenDigest::of(secret.as_ref().unwrap())).await.unwrap().is_some()
    };
    let (root, child) =
        (create("ann", "ann", None).await, create("task", "ann", Some(Timestamp::MAX)).await);
    assert_eq!(create("ann", "ann", None).await, None);
    assert!(works(&root).await && works(&child).await);
    assert!(!works(&create("old", "old", Some(Timestamp::UNIX_EPOCH)).await).await);
    assert!(store.revoke_token("ann").await.unwrap());
    assert!(!works(&root).await && !works(&child).await);
}

#[tokio::test]
async fn marks_are_kept_whatever_their_names_and_restrictions_raise_the_version() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let mark = |kind, name: &str| Mark::new(kind, name.into(), "desk", "", name);
    let vouchers = Vec::from_iter((0..300).map(|n| mark(MarkKind::Vouch, &n.to_string())));
    store.mark("ann", &vouchers).await.unwrap();
    assert_eq!(other.mark_version("ann").await.unwrap().latest, 0);
    let names = Vec::from_iter((200..400).map(|n: u32| n.to_string()));
    assert_eq!(other.marks_named("ann", MarkKind::Vouch, &names).await.unwrap().len(), 100);

    let source = mark(MarkKind::Source, ODD);
    store.mark("ann", std::slice::from_ref(&source)).await.unwrap();
    let after = async |version| other.restrictions_after("ann", version).await.unwrap();
    assert_eq!(after(0).await, std::slice::from_ref(&source));
    let secret = mark(MarkKind::Secret, "digest");
    store.mark("ann", &[secret.clone(), vouchers[1].clone()]).await.unwrap();
    assert_eq!((after(0).await.len(), after(1).await), (2, vec![secret]));
    store.mark("ann", std::slice::from_ref(&source)).await.unwrap();
    assert_eq!(after(2).await, [source]);
    assert_eq!(other.mark_version("ann").await.unwrap(), MarkVersion { latest: 3, reset: 0 });
    assert!(other.restrictions_after("bob", 0).await.unwrap().is_empty());
    let take = |store: Store| {
        let voucher = vouchers[0].clone();
        async move { store.take_mark("ann", &voucher).await.unwrap() }
    };
    assert_eq!(shared.winners(take).await, 1);
    store.forget(&store.sessions().await.unwrap()[0]).await.unwrap();
    assert_eq!(other.mark_version("ann").await.unwrap(), MarkVersion { latest: 4, reset: 4 });
    assert_eq!(after(0).await, []);
}

#[tokio::test]
async fn a_conversation_is_read_without_the_others() {
    let shared = Shared::new().await;
    let mark =
        |kind, name: &str, conversation| Mark::new(kind, name.into(), "desk", conversation, "");
    let marks = [
        mark(MarkKind::Source, "own", "a"),
        mark(MarkKind::Secret, "unattributed", ""),
        mark(MarkKind::Vouch, "voucher", "a"),
        mark(MarkKind::Source, "foreign", "b"),
        mark(MarkKind::Flag, "shared", "b"),
        mark(MarkKind::Flag, "shared", "c"),
    ];
    shared.stores[0].mark("ann", &marks).await.unwrap();
    let found = shared.stores[1].restrictions_in("ann", "a", "shared").await.unwrap();
    let mut names = Vec::from_iter(found.into_iter().map(|mark| mark.name));
    names.sort();
    assert_eq!(names, ["own", "shared", "unattributed"]);
}

#[tokio::test]
async fn what_is_offered_and_not_pinned_awaits_a_review() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let name = ODD.to_owned();
    let version =
        |text: &str| vec![(name.clone(), Json::from(json!({"name": name, "description": text})))];
    let (server, kind, (origin, audience)) = ("s".into(), PinKind::Tool, Default::default());
    let offer = Offer {
        server,
        kind,
        origin,
        audience,
        definitions: version("new"),
        rest: Object::new(),
        seen: Timestamp::now(),
    };
    store.pin("s", kind, &version("old")).await.unwrap();
    store.save_offer(&offer).await.unwrap();
    let review = other.reviews(None).await.unwrap().remove(0);
    assert_eq!((review.name, review.pinned), (name.clone(), Some(version("old").remove(0).1)));
    store.pin("s", kind, &offer.definitions).await.unwrap();
    assert!(other.reviews(Some("s")).await.unwrap().is_empty());
    assert_eq!(other.approval_count("s", kind).await.unwrap(), 2);
}

#[tokio::test]
async fn a_hold_is_placed_once_and_a_history_adds_up() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let place = async |store: Store| {
        let (name, by, call) = ("ann/desk".into(), "bob".into(), String::new());
        let hold = Hold {
            kind: HoldKind::Session,
            name,
            since: Timestamp::now(),
            by,
            reason: ODD.to_owned(),
            call,
        };
        store.place_hold(&hold).await.unwrap()
    };
    assert_eq!(shared.winners(place).await, 1);
    let hold = other.holds().await.unwrap().remove(0);
    assert!(
        !store.lift_hold(&Hold { since: Timestamp::UNIX_EPOCH, ..hold.clone() }).await.unwrap()
    );
    assert!(store.lift_hold(&hold).await.unwrap());

    let habits = [Habit { class: Class::ReadingTool, name: ODD.to_owned(), first_call: 0 }];
    store
        .extend_history("ann", Totals { since: 1, calls: 2, peak_calls: 9, peak_bytes: 1 }, &habits)
        .await
        .unwrap();
    other
        .extend_history("ann", Totals { since: 5, calls: 3, peak_calls: 1, peak_bytes: 8 }, &habits)
        .await
        .unwrap();
    assert_eq!(
        store.history("ann").await.unwrap(),
        (Totals { since: 1, calls: 5, peak_calls: 9, peak_bytes: 8 }, habits.into())
    );
}

#[tokio::test]
async fn an_errand_is_taken_once_by_the_replica_that_it_is_for() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let id = store.send_errand("far", b"request").await.unwrap();
    assert!(other.take_errands("near").await.unwrap().is_empty());
    assert_eq!(
        shared.winners(async |store| !store.take_errands("far").await.unwrap().is_empty()).await,
        1
    );
    other.report_errand(&id, None).await.unwrap();
    assert_eq!(store.errand(&id).await.unwrap(), Errand::Open { beats: 2 });
    other.report_errand(&id, Some(b"reply")).await.unwrap();
    assert_eq!(store.errand(&id).await.unwrap(), Errand::Done(b"reply".into()));
    assert!(store.end_errand(&id).await.unwrap());
}

#[tokio::test]
async fn a_journal_is_indexed_once_by_whoever_comes_first() {
    let shared = Shared::new().await;
    let [store, other] = &shared.stores;
    let (journal, odd) = (Journal::new(store.clone(), 20_000), hostile_text());
    let rival = Journal::new(store.clone(), 3_000);
    for n in 0..100 {
        let decision = Decision {
            identity: "ann",
            client: "desk",
            session: "ann/desk",
            method: "tools/call",
            server: "s",
            tool: if n == 50 { &odd } else { "t" },
            definition: None,
            arguments: &json!({"n": n}).into(),
            verdict: if n % 10 == 0 { "deny" } else { "allow" },
            rule: "",
            reason: "",
            after: None,
            effect: None,
            details: &Default::default(),
        };
        if n % 3 == 0 { &rival } else { &journal }.decision(&decision).unwrap();
    }
    rival.close().await.unwrap();
    drop(rival);
    assert_eq!(shared.winners(async |store| store.index_audit().await.is_ok()).await, 16);
    let denied = Filter { verdict: "deny".into(), ..Filter::default() };
    assert_eq!(other.calls(&denied, usize::MAX).await.unwrap().len(), 10);
    for filter in [denied, Filter::default()] {
        let (mut history, mut calls) = (other.history_of_calls(&filter).await.unwrap(), Vec::new());
        while let Some(call) = history.next().await.unwrap() {
            calls.push(Json::from(call));
        }
        let whole = other.calls(&filter, usize::MAX).await.unwrap();
        assert_eq!(calls, Vec::from_iter(whole.into_iter().map(Json::from)));
    }
    assert!(
        other.is_known_session("ann/desk").await.unwrap()
            && !other.is_known_session("ann/de").await.unwrap()
    );

    let running = async || {
        let reports = other.verify_audit().await.unwrap();
        let open = reports.iter().filter(|report| report.condition != Condition::Closed);
        Vec::from_iter(open.map(|report| report.condition))
    };
    assert_eq!(running().await, [Condition::Running]);
    journal.close().await.unwrap();
    drop(journal);
    assert_eq!(running().await, []);
    assert_eq!(other.prune_audit(Timestamp::MAX).await.unwrap().len(), 2);
    assert!(other.calls(&Filter::default(), 1).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_credential_opens_under_its_own_name_and_a_late_writer_loses() {
    let shared = Shared::new().await;
    let [one, other] = &shared.stores;
    let (name, twin) = (one.credential_name(&["a", "bc"]), one.credential_name(&["ab", "c"]));
    let sealed = one.seal_credential(&name, &ODD).unwrap();
    assert_eq!(other.open_credential::<String>(&name, &sealed).as_deref(), Some(ODD));
    assert_eq!(other.open_credential::<String>(&twin, &sealed), None);

    let read = async || other.credential::<i32>(&name).await.unwrap();
    one.keep_credential(&name, &1, None).await.unwrap();
    let first = read().await.unwrap();
    one.replace_credential(&name, &first, &2).await.unwrap();
    one.replace_credential(&name, &first, &3).await.unwrap();
    let second = read().await.unwrap();
    assert_eq!(second.value, 2);

    let take = |store: Store| {
        let name = name.clone();
        async move { store.take_credential::<i32>(&name).await.unwrap().is_some() }
    };
    assert_eq!(shared.winners(take).await, 1);
    one.replace_credential(&name, &second, &4).await.unwrap();
    assert!(read().await.is_none());
    for (lifetime, is_kept) in [(HOUR, true), (Duration::ZERO, false)] {
        one.keep_credential(&name, &5, Some(lifetime)).await.unwrap();
        assert_eq!(read().await.is_some(), is_kept);
    }
}
