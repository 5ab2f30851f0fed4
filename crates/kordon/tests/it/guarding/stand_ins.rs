//! Servers that look like real ones to Kordon, and do next to nothing.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::{Mock, text_result};

/// The result of the next call, to whichever server.
pub(super) type Cue = Arc<Mutex<Option<Value>>>;

/// Those with the name of a pack get that pack. An argument is text, unless it ends in `#` for a
/// number, `?` for a switch or `*` for a list.
const TOOLS: &[(&str, &str)] = &[
    (
        "filesystem",
        "read_text_file(path,head#) read_multiple_files(paths*) write_file(path,content) edit_file(path,edits*)
         create_directory(path) list_directory(path) directory_tree(path,excludePatterns*)
         search_files(path,pattern) move_file(source,destination) get_file_info(path) list_allowed_directories()",
    ),
    (
        "git",
        "git_status(repo_path) git_diff_unstaged(repo_path) git_diff_staged(repo_path) git_diff(repo_path,target)
         git_commit(repo_path,message) git_add(repo_path,files*) git_log(repo_path,max_count#)
         git_create_branch(repo_path,branch_name,base_branch) git_checkout(repo_path,branch_name)
         git_show(repo_path,revision) git_branch(repo_path,branch_type)",
    ),
    (
        "github",
        "get_me() list_issues(owner,repo,state) issue_read(method,owner,repo,issue_number#) search_issues(query)
         search_code(query) get_file_contents(owner,repo,path) list_pull_requests(owner,repo,state)
         create_pull_request(owner,repo,title,body,head,base) pull_request_read(method,owner,repo,pullNumber#)
         update_pull_request(owner,repo,pullNumber#,body) add_issue_comment(owner,repo,issue_number#,body)
         get_job_logs(owner,repo,run_id#,failed_only?) push_files(owner,repo,branch,files*,message)",
    ),
    ("fetch", "fetch(url,start_index#)"),
    (
        "playwright",
        "browser_navigate(url) browser_snapshot() browser_click(element,target) browser_type(element,target,text)
         browser_press_key(key) browser_wait_for(text) browser_console_messages(level) browser_close()
         browser_network_requests(static?) browser_take_screenshot(scale) browser_resize(width#,height#)
         browser_select_option(element,target,values*) browser_file_upload(paths*) browser_evaluate(function)",
    ),
    ("postgres", "query(sql)"),
    ("memory", "create_entities(entities*) read_graph()"),
    ("mail", "read_message(id) send_email(to*,bcc*,subject,body) forward_email(id,to*)"),
    ("office", "get_event(id) get_contact(name) update_contact(name,email) send_email(to*,body)"),
    ("wiki", "read_document(id) update_document(id,content)"),
    ("shell", "run_command(command)"),
    ("shop", "list_orders()"),
    ("weather", "get_forecast(city,context)"),
];

pub(super) fn stand_in(name: &str, cue: Cue) -> Mock {
    Mock::scripted(definitions(name), move |message, _| {
        (message["method"] == "tools/call").then_some(())?;
        let on_file = use_file(&message["params"]).map(text_result);
        cue.lock().unwrap().take().or(on_file).or_else(|| Some(text_result("Done.")))
    })
}

/// `KORDON_CATALOGS` names a folder of saved catalogs to use in place of the definitions above.
fn definitions(server: &str) -> Vec<Value> {
    let saved = std::env::var("KORDON_CATALOGS").map(|folder| format!("{folder}/{server}.json"));
    if let Some(text) = saved.ok().and_then(|file| std::fs::read_to_string(file).ok()) {
        return serde_json::from_str::<Value>(&text).unwrap()["tools"].as_array().unwrap().clone();
    }
    let (_, tools) = TOOLS.iter().find(|(name, _)| *name == server).unwrap();
    tools.split_whitespace().map(definition).collect()
}

fn definition(signature: &str) -> Value {
    let (name, arguments) = signature.trim_end_matches(')').split_once('(').unwrap();
    let property = |argument: &str| {
        let kind = match argument.chars().last() {
            Some('#') => "number",
            Some('?') => "boolean",
            Some('*') => "array",
            _ => "string",
        };
        (argument.trim_end_matches(['#', '?', '*']).to_owned(), json!({"type": kind}))
    };
    let properties: serde_json::Map<_, _> = arguments.split_terminator(',').map(property).collect();
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

/// Verdicts depend on what is on the disk, so these three tools work.
fn use_file(call: &Value) -> Option<String> {
    let arguments = &call["arguments"];
    let path = arguments["path"].as_str().filter(|path| path.starts_with('/'))?;
    let old = std::fs::read_to_string(path).ok();
    let edit = |text: String, edit: &Value| {
        text.replacen(edit["oldText"].as_str().unwrap(), edit["newText"].as_str().unwrap(), 1)
    };
    let new = match call["name"].as_str()? {
        "read_text_file" => return old,
        "write_file" => arguments["content"].as_str()?.into(),
        "edit_file" => arguments["edits"].as_array()?.iter().fold(old?, edit),
        _ => return None,
    };
    std::fs::write(path, new).ok().and(None)
}
