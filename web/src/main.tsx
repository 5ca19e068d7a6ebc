import { render } from "preact";
import { followEvents } from "./api/live";
import { App } from "./app";
import { followTheme } from "./theme";

followEvents();
followTheme();
render(<App />, document.body);
