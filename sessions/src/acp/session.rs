//! A session, and the settings that it offers.
//!
//! Agents offer a setting as a configuration option, in the older `models` and `modes` fields, or both.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::Call;
use super::json::Lazy;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(pub String);

#[derive(Debug, Clone)]
pub struct Session {
    pub id: SessionId,
    /// False for one that was resumed or loaded.
    pub is_new: bool,
    /// Options come before the older fields, and so are preferred.
    settings: Vec<Setting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Model,
    Mode,
    ThoughtLevel,
}

#[derive(Debug, Clone)]
struct Setting {
    category: Category,
    /// `None` for the older fields.
    option_id: Option<String>,
    choices: Vec<Choice>,
    current: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
struct Choice {
    #[serde(alias = "modelId", alias = "id")]
    value: String,
    name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct SessionFields<'a> {
    session_id: Lazy<'a>,
    config_options: Lazy<'a>,
    models: Lazy<'a>,
    modes: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct SettingFields<'a> {
    id: Lazy<'a>,
    category: Lazy<'a>,
    #[serde(rename = "currentValue", alias = "currentModelId", alias = "currentModeId")]
    current: Lazy<'a>,
    #[serde(alias = "availableModels", alias = "availableModes")]
    options: Lazy<'a>,
}

impl Session {
    /// From the result of [`Call::new_session`].
    pub(super) fn parse(result: &RawValue) -> Option<Self> {
        let fields: SessionFields<'_> = Lazy(Some(result)).get()?;
        Some(Self { is_new: true, ..Self::reopened(fields.session_id.get()?, result) })
    }

    pub(super) fn reopened(id: SessionId, result: &RawValue) -> Self {
        let fields: SessionFields<'_> = Lazy(Some(result)).get().unwrap_or_default();
        let older = [(Category::Model, fields.models), (Category::Mode, fields.modes)];
        let older = older
            .into_iter()
            .filter_map(|(category, field)| Some(field.get::<SettingFields<'_>>()?.setting(category, None)));
        let mut session = Self { id, is_new: false, settings: older.collect() };
        session.update(result);
        session
    }

    /// Takes in the `configOptions` of a result or an update. They change with the model.
    pub fn update(&mut self, news: &RawValue) {
        let fields: SessionFields<'_> = Lazy(Some(news)).get().unwrap_or_default();
        if fields.config_options.0.is_none() {
            return;
        }
        let options = fields.config_options.items().filter_map(|option: SettingFields<'_>| {
            let category = option.category.get().or_else(|| option.id.get())?;
            Some(option.setting(category, Some(option.id.text()?)))
        });
        let older = self.settings.drain(..).filter(|setting| setting.option_id.is_none());
        self.settings = options.chain(older).collect();
    }

    pub fn current(&self, category: Category) -> Option<&str> {
        self.settings.iter().find(|setting| setting.category == category)?.current.as_deref()
    }

    pub fn set_current(&mut self, category: Category, value: &str) {
        if let Some(setting) = self.settings.iter_mut().find(|setting| setting.category == category) {
            setting.current = Some(value.to_owned());
        }
    }

    /// As the end of a sentence about the agent.
    pub fn explain_missing_model(&self, model: &str) -> String {
        match self.choices(Category::Model).join(", ") {
            none if none.is_empty() => format!("offers no choice of model; do not ask for `{model}`"),
            choices => format!("does not offer the model `{model}`; pick one of {choices}"),
        }
    }

    /// The values that [`Self::select`] is sure to know.
    pub fn choices(&self, category: Category) -> Vec<&str> {
        let setting = self.settings.iter().find(|setting| setting.category == category);
        setting.iter().flat_map(|setting| &setting.choices).map(|choice| choice.value.as_str()).collect()
    }

    /// The call that picks a choice, given by its value or its name, and that choice's value.
    pub(super) fn select(&self, category: Category, wanted: &str) -> Option<(Call, String)> {
        let settings = self.settings.iter().filter(|setting| setting.category == category);
        let mut choices = settings.flat_map(|setting| setting.choices.iter().map(move |it| (setting, it)));
        let is_named =
            |choice: &Choice| choice.name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        let by_value = choices.clone().find(|(_, choice)| choice.value == wanted);
        let (setting, Choice { value, .. }) = by_value.or_else(|| choices.find(|(_, it)| is_named(it)))?;
        let (method, params) = match (&setting.option_id, category) {
            (Some(option), _) => (
                "session/set_config_option",
                json!({"sessionId": self.id, "configId": option, "value": value}),
            ),
            (None, Category::Model) => ("session/set_model", json!({"sessionId": self.id, "modelId": value})),
            (None, _) => ("session/set_mode", json!({"sessionId": self.id, "modeId": value})),
        };
        Some((Call { method, params }, value.clone()))
    }
}

impl SettingFields<'_> {
    fn setting(&self, category: Category, option_id: Option<String>) -> Setting {
        Setting { category, option_id, choices: self.choices(), current: self.current.text() }
    }

    /// The listed ones, in groups or not, and the current one, which may be unlisted.
    fn choices(&self) -> Vec<Choice> {
        let grouped = self.options.items().flat_map(|group: SettingFields<'_>| group.options.items());
        let mut choices: Vec<Choice> = self.options.items().chain(grouped).collect();
        let unlisted = self.current.text().filter(|value| choices.iter().all(|it| it.value != *value));
        choices.extend(unlisted.map(|value| Choice { value, name: None }));
        choices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(result: serde_json::Value, wanted: &str) -> Option<(&'static str, String)> {
        let session = Session::parse(&serde_json::value::to_raw_value(&result).unwrap()).unwrap();
        session.select(Category::Model, wanted).map(|(call, _)| (call.method, call.params.to_string()))
    }

    #[test]
    fn a_model_is_found_by_its_name_inside_a_group() {
        let group = json!({"group": "g", "name": "G", "options": [{"value": "m1", "name": "Large"}]});
        let result = json!({"sessionId": "s", "configOptions": [7, {"id": "model", "options": [group]}]});
        let call =
            ("session/set_config_option", r#"{"sessionId":"s","configId":"model","value":"m1"}"#.into());
        assert_eq!(selected(result.clone(), "large"), Some(call));
        assert_eq!(selected(result, "G"), None);
    }

    #[test]
    fn the_older_call_serves_an_agent_without_options() {
        let result = json!({"sessionId": "s", "models": {"currentModelId": "m1", "availableModels": []}});
        let call = ("session/set_model", r#"{"sessionId":"s","modelId":"m1"}"#.into());
        assert_eq!(selected(result, "m1"), Some(call));
    }
}
