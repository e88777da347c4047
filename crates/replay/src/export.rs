//! A skill as a standalone Playwright script. Every text of the skill goes in as a JSON string, so it stays text.

use autobrowse_core::{
    command::Command,
    extract::Rule,
    inputs::{placeholder, placeholders},
    skill::{Action, Aim, Binding, Condition, Skill, Step, When},
    target::Target,
    task::Check,
    text::one_line,
};
use serde_json::json;
use tera::{Context, Tera};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("the step `{0}` has no counterpart in a standalone script. Run the skill with `autobrowse run`")]
    Unsupported(String),
    #[error(transparent)]
    Template(#[from] tera::Error),
}

fn literal(value: impl serde::Serialize) -> String {
    json!(value).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// An expression for a template's text.
fn text(template: &str) -> String {
    match placeholders(template).next() {
        None => literal(template),
        Some(name) if template == placeholder(name) && !autobrowse_core::inputs::is_built_in(name) => {
            format!("values[{}]", literal(name))
        }
        Some(_) => format!("fill({})", literal(template)),
    }
}

fn locator(aim: &Aim) -> String {
    let css = aim
        .locators
        .iter()
        .find_map(|locator| if let Ok(Target::Css(css)) = locator.parse() { Some(css) } else { None });
    let frame = aim.traits.get("frame").map_or("page".into(), |path| format!("frameAt({})", literal(path)));
    let scope = aim.row.as_ref().map_or(frame.clone(), |row| format!("rowWith({frame}, {})", literal(row)));
    let name = format!("pattern({})", literal(&aim.name));
    let has_no_role = matches!(
        aim.role.as_str(),
        "clickable" | "draggable" | "pane" | "canvas" | "text" | "file" | "cell" | "listitem"
    );
    // Playwright gives no role to a summary or a password field, and no name from a caption.
    let is_unlike = aim.traits.get("tag").is_some_and(|tag| tag == "summary") || aim.traits.contains_key("password");
    let by_name = match () {
        () if aim.traits.contains_key("password") || aim.role == "file" => format!("{scope}.getByLabel({name})"),
        () if has_no_role || is_unlike => format!("{scope}.getByText({name})"),
        () => format!("{scope}.getByRole({}, {{ name: {name} }})", literal(&aim.role)),
    };
    match css {
        Some(css) if aim.name.is_empty() || aim.others.contains(&aim.name) => {
            format!("{frame}.locator({})", literal(css))
        }
        Some(css) if aim.traits.contains_key("field") && aim.role != "button" => {
            format!("{by_name}.or({frame}.locator({}))", literal(css))
        }
        _ => by_name,
    }
}

fn awaited(condition: &Condition) -> Vec<String> {
    let url = condition.url.iter().map(|url| format!("await page.waitForURL((url) => isAt(url, {}));", literal(url)));
    url.chain(condition.text.iter().map(|text| format!("await readText({});", literal(text)))).collect()
}

fn answer(binding: &Binding) -> String {
    match binding {
        Binding::Null => "null".into(),
        Binding::Done => "true".into(),
        Binding::Outcome(fixed) => literal(fixed),
        Binding::Input(template) => text(template),
        Binding::Read(name) | Binding::Numbered(name) | Binding::Joined(name) => format!("values[{}]", literal(name)),
        Binding::Count(name) => format!("values[{}].length", literal(name)),
        Binding::DownloadName => "basename(downloads.at(-1))".into(),
        Binding::DownloadPath => "downloads.at(-1)".into(),
        Binding::Url => "page.url()".into(),
        Binding::Fields(fields) => {
            format!(
                "{{ {} }}",
                fields
                    .iter()
                    .map(|(name, field)| format!("[{}]: {}", literal(name), answer(field)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
    }
}

fn statements(step: &Step, next: Option<&Step>) -> Result<Vec<String>, ExportError> {
    let target = step.target.as_ref().map_or("page.locator(\"body\")".into(), locator);
    let list = |templates: &[String]| templates.iter().map(|template| text(template)).collect::<Vec<_>>().join(", ");
    let filled = |value: String, enter: bool| {
        format!("await {target}.fill({value});{}", if enter { "\nawait page.keyboard.press(\"Enter\");" } else { "" })
    };
    let action = match &step.action {
        Action::Open { url } => format!("await page.goto(fillUrl({}));", literal(url)),
        Action::Click => format!("await {target}.click();"),
        Action::DoubleClick => format!("await {target}.dblclick();"),
        Action::Hover => format!("await {target}.hover();"),
        Action::Check { checked } => format!("await {target}.setChecked({checked});"),
        Action::Fill { text: template, enter } => filled(text(template), *enter),
        Action::FillSecret { name, enter } => filled(format!("values[{}]", literal(name)), *enter),
        Action::Type { text: template } => format!("await page.keyboard.type({});", text(template)),
        Action::Select { options } => format!("await choose({target}, [{}]);", list(options)),
        Action::Upload { files } => format!("await upload({target}, [{}]);", list(files)),
        Action::Drag { to } => format!("await {target}.dragTo({});", locator(to)),
        Action::Scroll { down, times } => {
            format!("await page.mouse.wheel(0, {});", i64::from(*times) * if *down { 680 } else { -680 })
        }
        // Playwright answers a dialog from a listener, which the step before it sets.
        Action::Dialog { .. } => String::new(),
        Action::Command { command } => match command.parse() {
            Ok(Command::Press(key)) => format!("await page.keyboard.press({});", literal(key)),
            Ok(Command::Back) => "await page.goBack();".into(),
            Ok(Command::Reload) => "await page.reload();".into(),
            _ => return Err(ExportError::Unsupported(step.to_string())),
        },
        Action::Extract(listing) => {
            let rules: indexmap::IndexMap<_, _> =
                listing.fields.iter().map(|(name, rule)| (name, Rule::from(rule.as_str()))).collect();
            let rows = match listing.rows.parse() {
                Ok(Target::Css(css)) => css,
                Ok(Target::XPath(path)) => format!("xpath={path}"),
                _ => return Err(ExportError::Unsupported(step.to_string())),
            };
            let next = match listing.next.as_deref().map(str::parse) {
                _ if !listing.all_pages => "null".into(),
                Some(Ok(Target::Css(css))) => format!("page.locator({})", literal(css)),
                Some(Ok(Target::Role { name, .. } | Target::Text(name))) => {
                    format!("pager(pattern({}))", literal(name))
                }
                _ => "pager(/^next\\W*$/i)".into(),
            };
            format!(
                "values[{}] = await extract({}, {}, {next}, {});",
                literal(&listing.into),
                literal(rows),
                literal(rules),
                literal(&listing.total)
            )
        }
        Action::Read { into, place } => match (&place.pattern, place.element.as_deref()) {
            (Some(pattern), _) => format!("values[{}] = await readText({});", literal(into), literal(pattern)),
            (None, element) => format!(
                "values[{}] = await readText({}, page.locator({}));",
                literal(into),
                literal(place.within.as_deref().unwrap_or("{{?}}")),
                literal(element)
            ),
        },
        Action::Finish { output } => format!("return typed({}, SHAPE);", answer(output)),
        Action::Skill { .. } => return Err(ExportError::Unsupported(step.to_string())),
    };
    let mut lines = Vec::new();
    if let Some(Action::Dialog { accept, text: typed, .. }) = next.map(|next| &next.action) {
        let reply = if *accept {
            format!("accept({})", typed.as_deref().map(text).unwrap_or_default())
        } else {
            "dismiss()".into()
        };
        lines.push(format!("page.once(\"dialog\", (dialog) => dialog.{reply});"));
    }
    lines.extend(step.then.download.then(|| "nextDownload = page.waitForEvent(\"download\");".into()));
    lines.extend(action.lines().map(String::from));
    lines.extend(step.then.download.then(|| "await keep(await nextDownload);".into()));
    lines.extend(awaited(&step.then));
    let guard = match &step.when {
        None => return Ok(lines),
        Some(When::TargetShown) => format!("await {target}.isVisible()"),
        Some(When::Text(pattern)) => format!("await shows({})", literal(pattern)),
        Some(When::Given(name)) => format!("values[{}]", literal(name)),
        Some(When::Input { name, is, is_not }) => {
            format!("isOneOf({}, {}, {})", literal(name), literal(is), literal(is_not))
        }
    };
    Ok([format!("if ({guard}) {{")]
        .into_iter()
        .chain(lines.iter().map(|line| format!("  {line}")))
        .chain(["}".into()])
        .collect())
}

pub fn to_playwright(skill: &Skill) -> Result<String, ExportError> {
    let mut body = Vec::new();
    for (index, step) in skill.steps.iter().enumerate() {
        body.extend(statements(step, skill.steps.get(index + 1))?);
    }
    let last_awaited =
        skill.steps.iter().rev().map(|step| awaited(&step.then)).find(|lines| !lines.is_empty()).unwrap_or_default();
    body.extend(awaited(&skill.done).into_iter().filter(|line| !last_awaited.contains(line)));
    body.push(format!("const answer = typed({}, SHAPE);", answer(&skill.output)));
    body.extend(skill.checks.iter().filter_map(|check| match check {
        Check::Url(part) => {
            Some(format!("await page.waitForURL((url) => url.href.includes(fill({})));", literal(part)))
        }
        Check::Text(shown) => Some(format!("await page.getByText(fill({})).first().waitFor();", literal(shown))),
        Check::Js(source) => Some(format!("await requireTrue({}, answer);", literal(source))),
        Check::Command(_) => None,
    }));
    let source = serde_json::to_string(skill).unwrap_or_default();
    if let Some(date) = placeholders(&source).find(|name| name.starts_with("today") && *name != "today") {
        return Err(ExportError::Unsupported(placeholder(date)));
    }
    let parameter = |(name, parameter): (&String, &autobrowse_core::skill::Parameter)| {
        (
            name.clone(),
            json!({ "optional": parameter.optional, "env": parameter.secret.as_ref().map(|secret| &secret.env) }),
        )
    };
    let mut inputs: serde_json::Map<_, _> = skill.inputs.iter().map(parameter).collect();
    inputs.extend(
        source
            .contains(autobrowse_core::task::PLAYGROUND)
            .then(|| ("playground".to_owned(), json!({ "optional": false, "env": "AUTOBROWSE_PLAYGROUND" }))),
    );
    let context = json!({
        "title": one_line(&format!("{}: {}", skill.name, skill.description)),
        "usage": inputs.iter().filter(|(_, input)| input["env"].is_null()).map(|(name, _)| format!(" --{} VALUE", one_line(name))).collect::<String>(),
        "inputs": literal(&inputs),
        "shape": literal(&skill.shape),
        "body": body,
    });
    Ok(Tera::one_off(include_str!("../templates/playwright.mjs.tera"), &Context::from_serialize(&context)?, false)?)
}
