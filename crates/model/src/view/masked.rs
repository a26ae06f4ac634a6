//! A workflow's view for a reader who may not see its private values.

use super::WorkflowView;
use crate::{
    json::{Json, Path},
    privacy::Mask,
};

impl WorkflowView {
    /// Hides the private values everywhere, but for the `revealed` fields of the payload.
    pub fn masked(mut self, mask: Mask, revealed: &[Path]) -> serde_json::Result<Self> {
        let payload = std::mem::replace(&mut self.payload, Json::null());
        // A request for approval may quote values that never became the workflow's.
        let requests = self.situation.iter().flat_map(|situation| &situation.requests);
        let changes = requests.flat_map(|request| &request.changes).filter(|change| mask.touches(&change.path));
        let asked_for = changes.filter_map(|change| Json::parse(change.after.as_deref()?).ok());
        let values = asked_for.flat_map(|value| value.texts()).collect();
        let mask = mask.and(values);

        let mut view = mask.whole(&self)?;
        view.payload = mask.payload(&payload, &Path::default(), revealed);
        if let Some(situation) = &mut view.situation {
            let private = mask.patterns.iter().flat_map(|pattern| pattern.find(&payload)).map(|(path, _)| path);
            situation.masked = private.filter(|path| !revealed.contains(path)).collect();
        }
        Ok(view)
    }
}
