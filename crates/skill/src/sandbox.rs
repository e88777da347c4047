//! QuickJS, with its limits. Calls block the sandbox's own thread, so a program's calls never overlap.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    thread::JoinHandle,
    time::{Duration, Instant},
};

use autobrowse_core::{api::Call, text::clip};
use rquickjs::{Context, Ctx, Function, Module, Object, Promise, Runtime};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{API, CallError, Failure, MAX_SOURCE_BYTES, Setup, helpers::Helper};

const MEMORY_MIB: usize = 128;
/// The time that a program may compute, apart from its calls.
const COMPUTING_TIME: Duration = Duration::from_secs(5);
const TOTAL_TIME: Duration = Duration::from_secs(60 * 60);
const MOST_CALLS: u32 = 10_000;
/// A program that makes one call this often in a row, with one result, is going nowhere.
const MOST_REPEATS: u32 = 100;
const STACK_BYTES: usize = 1 << 20;
const PROGRAM_FILE: &str = "skill.js";

pub(crate) enum Code {
    Program(String),
    /// With the values that it may name.
    Expression(String, Map<String, Value>),
}

pub(crate) struct Reply {
    pub result: Result<Value, CallError>,
    pub language: String,
}

impl Reply {
    pub fn fatal(reason: &str) -> Self {
        Self { result: Err(CallError::Fatal(reason.into())), language: String::new() }
    }
}

/// What `start.js` sends.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    stack: String,
    call: Option<Value>,
    helper: Option<Helper>,
    end: Option<End>,
}

#[derive(Deserialize)]
struct End {
    kind: String,
    reason: String,
}

/// What the engine's callbacks share.
struct State {
    /// Once this is set, the program is interrupted, and whatever it does meanwhile counts for nothing.
    ended: RefCell<Option<Failure>>,
    /// When the computing time is used up. Each call moves it on by its own length.
    deadline: Cell<Instant>,
    started: Instant,
    calls: Cell<u32>,
    last_call: RefCell<(String, u32)>,
    language: RefCell<Option<String>>,
    /// Rejections that nothing has handled yet.
    unhandled: RefCell<Vec<Failure>>,
}

pub(crate) fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> std::io::Result<JoinHandle<T>> {
    std::thread::Builder::new().name("skill".into()).stack_size(4 * STACK_BYTES).spawn(work)
}

/// Runs the work on a thread whose stack has room for the engine's limit.
pub(crate) fn wait_for<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    spawn(work).ok().and_then(|thread| thread.join().ok()).ok_or_else(|| Failure::new(None, "the sandbox crashed"))
}

/// The program's lines in a stack trace, the innermost first.
fn lines_in(stack: &str) -> Vec<u32> {
    let line = |frame: &str| frame.split_once(&format!("{PROGRAM_FILE}:"))?.1.split([':', ')']).next()?.parse().ok();
    stack.lines().filter_map(line).collect()
}

fn failure_of(thrown: &rquickjs::Value) -> Failure {
    let property = |name: &str| thrown.as_object()?.get::<_, Option<String>>(name).ok()?;
    let line = property("stack").and_then(|stack| lines_in(&stack).first().copied());
    let message = match (property("name"), property("message")) {
        // With no memory left, the engine cannot even make the error.
        _ if thrown.is_null() => out_of_memory(),
        (_, Some(message)) if message == "out of memory" => out_of_memory(),
        (Some(name), Some(message)) if name != "Error" => format!("{name}: {message}"),
        (_, Some(message)) => message,
        _ => format!("it threw {}", thrown.get::<rquickjs::Coerced<String>>().map(|text| text.0).unwrap_or_default()),
    };
    Failure::new(line, clip(&message, 4000))
}

fn out_of_memory() -> String {
    format!("it used more than {MEMORY_MIB} MiB of memory. Look for a loop that never ends")
}

impl State {
    fn new() -> Rc<Self> {
        Rc::new(Self {
            ended: RefCell::default(),
            deadline: Cell::new(Instant::now() + COMPUTING_TIME),
            started: Instant::now(),
            calls: Cell::new(0),
            last_call: RefCell::default(),
            language: RefCell::default(),
            unhandled: RefCell::default(),
        })
    }

    fn end(&self, failure: Failure) -> String {
        self.ended.borrow_mut().get_or_insert(failure).message.clone()
    }

    fn is_out_of_time(&self) -> bool {
        Instant::now() > self.deadline.get()
    }

    fn answer(&self, text: &str, setup: &Setup, ask: &impl Fn(Call, Vec<u32>) -> Reply) -> Result<Value, String> {
        if let Some(ended) = self.ended.borrow().as_ref() {
            return Err(ended.message.clone());
        }
        let Message { stack, call, helper, end } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let lines = lines_in(&stack);
        let line = lines.first().copied();
        if let Some(End { kind, reason }) = end {
            let message = if kind == "todo" { format!("the program is not finished: {reason}") } else { reason };
            return Err(self.end(Failure { line, message, is_declined: kind == "fail" }));
        }
        if let Some(helper) = helper {
            return helper.apply(setup, self.language.borrow().as_ref().unwrap_or(&setup.language));
        }
        let asked = call.unwrap_or_default();
        let fatal = |reason: String| self.end(Failure::new(line, reason));
        let call = Call::deserialize(&asked)
            .map_err(|error| fatal(format!("the call is not as skill.d.ts has it: {error}")))?;
        let began = Instant::now();
        let Reply { result, language } = ask(call, lines);
        self.deadline.set(self.deadline.get() + began.elapsed());
        self.language.replace(Some(language));
        match (self.count_call(format!("{asked} {result:?}")), result) {
            (_, Err(CallError::Fatal(reason))) | (Some(reason), _) => Err(fatal(reason)),
            (None, Err(CallError::Failed(reason))) => Err(reason),
            (None, Ok(value)) => Ok(value),
        }
    }

    /// Returns the limit that this call has passed.
    fn count_call(&self, call_and_result: String) -> Option<String> {
        self.calls.set(self.calls.get() + 1);
        let (last, repeats) = &mut *self.last_call.borrow_mut();
        *repeats = if *last == call_and_result { *repeats + 1 } else { 1 };
        *last = call_and_result;
        let passed = if *repeats >= MOST_REPEATS {
            format!("made one call {MOST_REPEATS} times in a row, with one result")
        } else if self.calls.get() >= MOST_CALLS {
            format!("made {MOST_CALLS} calls")
        } else if self.started.elapsed() > TOTAL_TIME {
            format!("ran for {} minutes", TOTAL_TIME.as_secs() / 60)
        } else {
            return None;
        };
        Some(format!("it {passed}. Look for a loop that never ends"))
    }
}

/// Runs `work` in a fresh engine, and words what it throws.
fn within_limits<T>(state: &Rc<State>, work: impl FnOnce(&Ctx) -> rquickjs::Result<T>) -> Result<T, Failure> {
    let broken = |error: rquickjs::Error| Failure::new(None, format!("the sandbox could not start: {error}"));
    let runtime = Runtime::new().map_err(broken)?;
    runtime.set_memory_limit(MEMORY_MIB << 20);
    runtime.set_max_stack_size(STACK_BYTES);
    let watched = state.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || watched.ended.borrow().is_some() || watched.is_out_of_time())));
    let tracked = state.clone();
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, _, reason, is_handled| {
        let (failure, unhandled) = (failure_of(&reason), &mut *tracked.unhandled.borrow_mut());
        match unhandled.iter().position(|other| *other == failure) {
            Some(at) if is_handled => drop(unhandled.remove(at)),
            _ => unhandled.extend((!is_handled).then_some(failure)),
        }
    })));
    let result = Context::full(&runtime).map_err(broken)?.with(|ctx| {
        work(&ctx).map_err(|error| match error {
            rquickjs::Error::Exception => failure_of(&ctx.catch()),
            rquickjs::Error::WouldBlock => Failure::new(None, "it awaits a promise that nothing can settle"),
            rquickjs::Error::Allocation => Failure::new(None, out_of_memory()),
            other => Failure::new(None, other.to_string()),
        })
    });
    match (state.ended.take(), result) {
        (Some(failure), _) => Err(failure),
        (None, result) if state.is_out_of_time() => {
            let seconds = COMPUTING_TIME.as_secs();
            let message = format!("it computed for more than {seconds} s. Look for a loop that never ends");
            Err(Failure::new(result.err().and_then(|failure| failure.line), message))
        }
        (None, result) => result,
    }
}

/// Runs every job, so that calls which nothing awaits are made too, and gives the promise's value.
fn settle<'js, T: rquickjs::FromJs<'js>>(ctx: &Ctx<'js>, promise: Promise<'js>) -> rquickjs::Result<T> {
    // Marks the promise as handled: its rejection is reported from here.
    promise.catch()?.call::<_, ()>((rquickjs::function::This(promise.clone()), Function::new(ctx.clone(), || ())?))?;
    if let Err(error) = ctx.drain_jobs() {
        return Err(ctx.throw(error.into_value(ctx)?));
    }
    promise.finish()
}

fn export_of<'js>(ctx: &Ctx<'js>, file: &str, source: &str, name: &str) -> rquickjs::Result<rquickjs::Value<'js>> {
    let (module, evaluated) = Module::declare(ctx.clone(), file, source)?.eval()?;
    settle::<()>(ctx, evaluated)?;
    module.get(name)
}

fn require_size(source: &str) -> Result<(), Failure> {
    match source.len() {
        ..=MAX_SOURCE_BYTES => Ok(()),
        _ => Err(Failure::new(None, format!("the program is longer than {} KiB", MAX_SOURCE_BYTES >> 10))),
    }
}

pub(crate) fn evaluate(
    code: &Code,
    setup: Setup,
    ask: impl Fn(Call, Vec<u32>) -> Reply + 'static,
) -> Result<Value, Failure> {
    let (Code::Program(source) | Code::Expression(source, _)) = code;
    require_size(source)?;
    let state = State::new();
    let named = if let Code::Expression(_, named) = code { Some(named) } else { None };
    let start = json!({ "inputs": setup.values.inputs, "today": setup.values.moment.today, "results": named });
    let host = state.clone();
    let native = move |text: String| match host.answer(&text, &setup, &ask) {
        Ok(value) => json!({ "value": value }).to_string(),
        Err(error) => json!({ "error": error }).to_string(),
    };
    let answer: String = within_limits(&state, |ctx| {
        let create = export_of(ctx, "api", API, "createContext")?;
        let connect: Function = export_of(ctx, "start", include_str!("../js/start.js"), "connect")?.get()?;
        let entries: Object = connect.call((Function::new(ctx.clone(), native)?, create, start.to_string()))?;
        let answer = match code {
            Code::Program(source) => {
                let program = export_of(ctx, PROGRAM_FILE, source, "default")?;
                entries.get::<_, Function>("run")?.call((program,))?
            }
            Code::Expression(source, _) => entries.get::<_, Function>("compute")?.call((source.as_str(),))?,
        };
        settle(ctx, answer)
    })?;
    match state.unhandled.take().into_iter().next() {
        Some(Failure { line, message, .. }) => {
            Err(Failure::new(line, format!("{message} (in a call that was not awaited)")))
        }
        None => {
            serde_json::from_str(&answer).map_err(|error| Failure::new(None, format!("its answer is no JSON: {error}")))
        }
    }
}

/// Why the program does not parse.
pub fn syntax_error(source: &str) -> Option<Failure> {
    let source = source.to_owned();
    let parse = move || {
        require_size(&source)?;
        within_limits(&State::new(), |ctx| Module::declare(ctx.clone(), PROGRAM_FILE, source).map(drop))
    };
    wait_for(parse).flatten().err()
}

/// How often a program's regular expression matches, by the engine that gave it its meaning.
pub fn count_matches(pattern: &str, flags: &str, text: &str) -> Result<usize, Failure> {
    let arguments = (pattern.to_owned(), format!("{flags}g"), text.to_owned());
    let source = "(pattern, flags, text) => (text.match(new RegExp(pattern, flags)) ?? []).length";
    wait_for(move || within_limits(&State::new(), |ctx| ctx.eval::<Function, _>(source)?.call(arguments)))?
}
