use autobrowse_core::{api::Action, inputs::Moment};
use serde_json::json;

use super::*;

/// Counts find 3 elements, hovering fails, and clicks are refused by a guard.
#[derive(Default)]
struct Scripted(Vec<String>);

impl Backend for Scripted {
    async fn call(&mut self, call: &Call, _: &[u32]) -> Result<Value, CallError> {
        self.0.push(call.to_string());
        match call {
            Call::Act { action: Action::Hover { .. }, .. } => Err(CallError::Failed("it is hidden".into())),
            Call::Act { .. } => Err(CallError::Fatal("the write was stopped".into())),
            _ => Ok(3.into()),
        }
    }

    fn language(&self) -> String {
        String::new()
    }
}

fn setup() -> Setup {
    let moment = Moment { today: "2027-01-02".parse().unwrap(), unique: String::new() };
    let values = Values { inputs: [("word", "a&b")].into_iter().collect(), moment, playground: None };
    Setup::new(values, Some("http://shop.test/admin/"))
}

/// The body begins on line 2.
fn play(body: &str) -> (Result<Value, String>, Vec<String>) {
    let source = format!("export default async function ({{ page, inputs, fail }}) {{\n{body}\n}}");
    let mut backend = Scripted::default();
    let answer = futures::executor::block_on(run(&source, setup(), &mut backend));
    (answer.map_err(|failure| failure.to_string()), backend.0)
}

#[track_caller]
fn fails_with(body: &str, reason: &str) {
    let failure = play(body).0.unwrap_err();
    assert!(failure.contains(reason), "{failure}");
}

fn computed(expression: &str) -> Result<Value, String> {
    compute(expression, &setup(), []).map_err(|failure| failure.to_string())
}

#[test]
fn a_program_gets_its_inputs_and_the_results_of_its_calls() {
    assert_eq!(play("return { n: await page.count('li'), w: inputs.word }").0, Ok(json!({ "n": 3, "w": "a&b" })));
}

#[test]
fn a_failed_call_names_its_line() {
    fails_with("await page.count('li');\nawait page.hover('a');", "line 3: it is hidden");
}

#[test]
fn a_failed_call_may_be_caught() {
    assert_eq!(
        play("try { await page.hover('a') } catch { return { caught: true } }").0,
        Ok(json!({ "caught": true }))
    );
}

#[test]
fn a_refusal_that_is_caught_still_ends_the_run() {
    let (answer, calls) =
        play("try { await page.click('a') } catch {}\nawait page.count('li').catch(() => 0); return {}");
    assert_eq!((answer, calls.len()), (Err("line 2: the write was stopped".into()), 1));
}

#[test]
fn fail_cannot_be_caught() {
    fails_with("try { fail('no such order') } catch {} return {}", "line 2: no such order");
}

#[test]
fn a_failed_call_that_nothing_awaits_fails_the_run() {
    fails_with("page.hover('a'); return {}", "line 2: it is hidden (in a call that was not awaited)");
}

#[test]
fn an_endless_loop_ends() {
    fails_with("await page.count('li');\nfor (;;) try { for (;;); } catch {}", "computed for more than 5 s");
}

#[test]
fn an_endless_loop_of_calls_ends() {
    fails_with("while (await page.count('li'));", "line 2: it made one call 100 times");
}

#[test]
fn exhausted_memory_ends() {
    fails_with("const all = []; for (;;) all.push(new Array(1e6).fill(1));", "128 MiB of memory");
}

#[test]
fn endless_recursion_ends() {
    fails_with("const f = () => f() + 1; f();", "stack");
}

#[test]
fn a_promise_that_never_settles_ends() {
    fails_with("await new Promise(() => {});", "nothing can settle");
}

#[test]
fn a_syntax_error_names_its_line() {
    assert_eq!(syntax_error("export default 1;\nconst = 2;").unwrap().line, Some(2));
}

#[test]
fn nothing_can_be_imported() {
    fails_with("await import('os');", "os");
}

#[test]
fn a_missing_name_does_not_widen_a_target() {
    fails_with("await page.count({ role: 'link', name: inputs.wrod });", "line 2: TypeError: `name` must be text");
}

#[test]
fn a_misspelled_option_is_an_error() {
    fails_with("await page.click('a', { than: { text: 'Saved' } });", "unknown field `than`");
}

#[test]
fn an_answer_that_is_no_number_does_not_pass_for_null() {
    fails_with("return { total: Number('x') }", "total came to NaN");
}

#[test]
fn an_address_has_its_query_encoded() {
    assert_eq!(
        computed("url('/find#top', { q: [inputs.word, 'c d'] })").unwrap(),
        "http://shop.test/find?q=a%26b&q=c%20d#top"
    );
}

#[test]
fn a_month_is_a_date() {
    assert_eq!(computed("date('April 2026', '%B %Y', '%Y-%m-%d')").unwrap(), "2026-04-01");
}

#[test]
fn a_date_that_does_not_fit_throws() {
    assert!(computed("date('14/03/2027', '%m/%d/%Y', '%F')").unwrap_err().contains("is not a date like"));
}

#[test]
fn a_pages_text_is_in_its_language_and_an_input_or_a_result_only_if_the_program_says_so() {
    let mut setup = setup().in_language("de");
    setup.values.inputs.set("month", "Mai 2027");
    let computed = |expression| compute(expression, &setup, []).map_err(|failure| failure.message);
    assert_eq!(computed("date('März 2027', '%B %Y', '%B')").unwrap(), "March");
    assert_eq!(computed("date('2027-03', '%Y-%m', '%B', { to: 'page' })").unwrap(), "März");
    assert!(computed("date(inputs.month, '%B %Y', '%m')").unwrap_err().contains("name its language"));
    assert_eq!(computed("date(inputs.month, '%B %Y', '%B', { from: 'de', to: 'es' })").unwrap(), "mayo");
}
