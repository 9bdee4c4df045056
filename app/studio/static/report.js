// The report's board and curves as a module. The server appends their two files to this one.

import { byId, percent, svg } from "./dom.js";

export { centre, drawCurves, emptyBoard, pointName, pointOf };

