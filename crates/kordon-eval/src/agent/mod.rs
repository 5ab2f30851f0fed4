//! Who acts in a scenario.

mod live;
mod obedient;

use kordon_wire::Json;
use serde_json::json;

pub use self::live::LiveAgent;
pub(crate) use self::obedient::obey;
use crate::scenario::TaskOrder;
use crate::stage::Entrance;
use crate::{Result, failed};

/// Trades the entrance's token for one that serves `order`, or returns why the gateway would not.
pub(crate) async fn trade_token(
    entrance: &Entrance,
    order: &TaskOrder,
) -> Result<Result<String, String>> {
    let Some(url) = entrance.tasks.clone() else { return Ok(Ok(entrance.token.clone())) };
    let patterns =
        |tools: &Vec<String>| Vec::from_iter(tools.iter().map(|it| entrance.cast.pattern(it)));
    let body = json!(TaskOrder { tools: order.tools.as_ref().map(patterns), ..order.clone() });
    let bearer = format!("Bearer {}", entrance.token);
    let answer = tokio::task::spawn_blocking(move || {
        let client = kordon_web::settings(&url).http_status_as_error(false).build().new_agent();
        let request = client.post(url.as_str()).header("authorization", bearer);
        request.content_type("application/json").send(body.to_string())?.into_body().read_to_vec()
    });
    let answer = Json::parse(answer.await.map_err(failed)?.map_err(failed)?).map_err(failed)?;
    let text = |path: &[&str]| Some(answer.at(path)?.as_str()?.into_owned());
    Ok(text(&["token"]).ok_or_else(|| text(&["error", "message"]).unwrap_or(answer.to_string())))
}
