//! Tools that run the program for each item that it lists.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::declaration::{Query, Step};
use crate::run::{Output, Runner};
use crate::template::{Binding, Values, arguments, field};

const MAX_ITEMS: usize = 1000;

/// The outputs of all runs as one JSON list. The first failure ends it.
pub(crate) async fn run(
    steps: &[Step],
    runner: Runner<'_>,
    values: &Values,
) -> Result<String, String> {
    let (mut results, mut runs) = (Vec::new(), 0);
    for step in steps {
        let progress = |runs| {
            move |cause| match runs {
                0 => cause,
                _ => format!("{cause}\nRuns that had succeeded before that: {runs}."),
            }
        };
        for args in plan(step, runner, values).await.map_err(progress(runs))? {
            let Output { text, is_cut } = runner.run(&args).await.map_err(progress(runs))?;
            runs += 1;
            match serde_json::from_str(&text) {
                Ok(Value::Array(items)) if !is_cut => results.extend(items),
                Ok(item) if !is_cut => results.push(item),
                _ if text.trim().is_empty() => {
                    results.push(format!("done: {}", args.join(" ")).into())
                }
                _ => results.push(Output { text, is_cut }.into_text().into()),
            }
        }
    }
    let mut text = Value::from(results).to_string();
    let is_cut = text.len() > runner.max_output;
    text.truncate(text.floor_char_boundary(runner.max_output));
    Ok(Output { text, is_cut }.into_text())
}

/// The arguments of each of a step's runs, all checked before the first one starts.
async fn plan(
    step: &Step,
    runner: Runner<'_>,
    values: &Values,
) -> Result<Vec<Vec<String>>, String> {
    let mut rows = vec![values.clone()];
    for (name, query) in &step.for_each {
        for row in std::mem::take(&mut rows) {
            for item in find(query, runner, &row).await? {
                if rows.len() == MAX_ITEMS {
                    return Err(format!("there are more than {MAX_ITEMS} items"));
                }
                rows.push(
                    row.clone().into_iter().chain([(name.clone(), Binding::Item(item))]).collect(),
                );
            }
        }
    }
    let mut runs = Vec::new();
    for row in &rows {
        match &step.unless {
            Some(query) if !find(query, runner, row).await?.is_empty() => {}
            _ => runs.push(arguments(&step.args, row)?),
        }
    }
    Ok(runs)
}

async fn find(query: &Query, runner: Runner<'_>, values: &Values) -> Result<Vec<Value>, String> {
    let args = arguments(&query.args, values)?;
    // A list is not shown to the caller, so it may be longer than a result.
    let output = Runner { max_output: kordon_wire::MAX_MESSAGE_BYTES, ..runner }.run(&args).await?;
    let mut items = serde_json::from_str::<Option<Vec<Value>>>(&output.text)
        .map_err(|_| format!("`{}` printed no JSON list", args.join(" ")))?
        .unwrap_or_default();

    for (path, wanted) in &query.equal {
        let wanted = wanted.get_ref().text(values)?;
        items.retain(|item| field(item, path).as_ref() == Some(&wanted));
    }
    for (path, days) in &query.within_days {
        let days: u16 =
            days.get_ref().text(values)?.parse().map_err(|_| "the days are not a number")?;
        let span = SignedDuration::from_hours(24 * i64::from(days));
        let time_of = |item: &Value| field(item, path)?.parse::<Timestamp>().ok();
        if items.iter().any(|item| time_of(item).is_none()) {
            return Err(format!("a listed item has no time in `{path}`"));
        }
        items.retain(|item| {
            time_of(item).is_some_and(|time| time.duration_until(Timestamp::now()) < span)
        });
    }
    Ok(items)
}
