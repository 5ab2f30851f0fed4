//! The confined process: QuickJS, with the language itself and `prelude.js`, and nothing else.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Promise, Runtime};

use crate::protocol::{self, Answer, Event, Job};

/// Room for the frames that QuickJS does not count.
const STACK_MARGIN: usize = 1 << 20;

/// Is the process that an [`Engine`](crate::Engine) starts, until standard input closes.
///
/// The process must exit when this returns: that is what ends a script in an endless loop.
pub fn serve() -> io::Result<()> {
    let mut lines = io::stdin().lines();
    let Some(first) = lines.next() else { return Ok(()) };
    let job: Job = serde_json::from_str(&first?)?;
    let (answers, inbox) = mpsc::channel();
    let thread = thread::Builder::new().stack_size(job.stack_bytes.saturating_add(STACK_MARGIN));
    thread.spawn(move || {
        interpret(&job, &inbox).or_else(|error| tell(&Event::Threw(error.to_string())))
    })?;
    for line in lines {
        // A script that has thrown takes no more answers.
        let _ = answers.send(serde_json::from_str(&line?)?);
    }
    Ok(())
}

fn interpret(job: &Job, inbox: &Receiver<Answer>) -> rquickjs::Result<()> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(job.memory_bytes);
    runtime.set_max_stack_size(job.stack_bytes);
    Context::full(&runtime)?.with(|ctx| match take_turns(&ctx, job, inbox) {
        Err(error) if error.is_exception() => tell(&Event::Threw(describe_exception(&ctx))),
        other => other,
    })
}

fn take_turns(ctx: &Ctx<'_>, job: &Job, inbox: &Receiver<Answer>) -> rquickjs::Result<()> {
    let call = |id, tool, arguments| tell(&Event::Call { id, tool, arguments });
    let print = |text| tell(&Event::Print(text));
    let prelude: Function = evaluate(ctx, "prelude", include_str!("prelude.js"))?;
    let script: Object = prelude.call((
        Function::new(ctx.clone(), call)?,
        Function::new(ctx.clone(), print)?,
        job.tools.iter().map(|(server, tool)| vec![server.as_str(), tool]).collect::<Vec<_>>(),
        job.output_bytes,
    ))?;
    let (start, settle): (Function, Function) = (script.get("start")?, script.get("settle")?);

    // Opened on the same line, so that errors have the script's own line numbers.
    let body: Function = evaluate(ctx, "script", &format!("(async () => {{{}\n}})", job.source))?;
    let result: Promise = start.call((body,))?;
    loop {
        ctx.drain_jobs().map_err(|_| rquickjs::Error::Exception)?;
        tell(&Event::Idle { has_returned: result.result::<()>().transpose()?.is_some() })?;
        let Ok(Answer { id, text, is_error }) = inbox.recv() else { return Ok(()) };
        settle.call::<_, ()>((id, text, is_error))?;
    }
}

fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(name.into());
    ctx.eval_with_options(source, options)
}

/// The pending exception, with the place in the script that raised it.
fn describe_exception(ctx: &Ctx<'_>) -> String {
    let thrown = ctx.catch();
    let stack = thrown.as_exception().and_then(|error| error.stack()).unwrap_or_default();
    let place = stack.lines().find_map(|frame| frame.split_once("script:")?.1.split(':').next());
    let text = if thrown.is_object() && !thrown.is_error() {
        ctx.json_stringify(&thrown).and_then(|json| json.map(|it| it.to_string()).transpose())
    } else {
        // QuickJS throws `null` when it has no memory left even for an error.
        (!thrown.is_null()).then(|| thrown.get().map(|Coerced(text)| text)).transpose()
    };
    let text = text.ok().flatten().unwrap_or_else(|| "no message, or ran out of memory".into());
    place.map_or_else(|| text.clone(), |line| format!("{text} (line {line})"))
}

fn tell(event: &Event) -> rquickjs::Result<()> {
    Ok(io::stdout().write_all(&protocol::line(event)?)?)
}
