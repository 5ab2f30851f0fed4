//! What a server may list.

use serde_json::{Value, json};

use super::{LARGE, MIB, SMALL};
use crate::harness::{Client, Home, Mock, eventually, tool};

/// Its list of resources has `pages` pages, and `page` gives the entries of each.
fn listing(pages: usize, page: impl Fn(usize) -> Value + Send + Sync + 'static) -> Mock {
    Mock::scripted([], move |message, _| {
        (message["method"] == "resources/list").then(|| {
            let number = message["params"]["cursor"].as_str().map_or(1, |it| it.parse().unwrap());
            let next = (number < pages).then(|| (number + 1).to_string());
            json!({"resources": page(number), "nextCursor": next})
        })
    })
}

fn resource(uri: impl ToString) -> Value {
    json!({"uri": format!("note://{}", uri.to_string()), "name": "n"})
}

/// The first page, once the server's list has been read to its end or given up on.
fn first_page(client: &mut Client) -> Value {
    let mut page = Value::Null;
    eventually(|| {
        page = client.result("resources/list", json!({}));
        !page["_meta"].to_string().contains("still")
    });
    page
}

#[test]
#[ignore = "slow"]
fn a_list_of_10_000_pages() {
    for (pages, listed) in [(10_001, 0), (10_000, 10_000)] {
        let home = Home::with(&listing(pages, |number| json!([resource(number)]))).capped(SMALL);
        assert_eq!(first_page(&mut home.client())["resources"].as_array().unwrap().len(), listed);
    }
}

#[test]
#[ignore = "slow"]
fn a_list_of_128_mib_in_pages_of_16() {
    for (bytes, listed) in [(4 * MIB, 0), (4 * MIB - 200, 4)] {
        let entry = move |n: usize| json!([{"uri": format!("note://{n}"), "name": "n", "x": " ".repeat(bytes)}]);
        let home = Home::with(&listing(32, entry)).capped(LARGE);
        let page = first_page(&mut home.client());
        assert_eq!(page["resources"].as_array().unwrap().len(), listed, "{}", page["_meta"]);
        assert_eq!(page["nextCursor"].is_string(), listed > 0);
    }
}

#[test]
#[ignore = "slow"]
fn uris_are_remembered_up_to_100_000_of_2_kib() {
    let long = |bytes: usize| resource("a".repeat(bytes - "note://".len()));
    let uris =
        move |_| [long(2049), long(2048)].into_iter().chain((0..100_000).map(resource)).collect();
    let home = Home::with(&listing(1, uris)).capped(LARGE);
    let page = first_page(&mut home.client());
    let is_marked = |index: usize| page["resources"][index]["uri"].as_str().unwrap().contains('#');
    assert_eq!([0, 1, 100_000, 100_001].map(is_marked), [true, false, false, true]);
}

#[test]
fn a_name_of_256_bytes() {
    let home = Home::with(&Mock::new(
        [("a", 257), ("b", 256)].map(|(letter, n)| tool(&letter.repeat(n), &[])),
    ));
    let names = home.capped(SMALL).client().tool_names();
    assert!(names.len() == 1 && names[0].starts_with("s__bbb"), "{names:?}");
}
