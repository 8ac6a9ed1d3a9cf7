// One frame of a frontend, with the types that its author would lean on.

import createClient from "openapi-fetch";
import type { components, operations, paths } from "./separatrix.js";

type Schemas = components["schemas"];

const api = createClient<paths>({ baseUrl: "http://127.0.0.1:8000" });
const rows = {
  points: [
    [0, 0],
    [1, 1],
    [0, 1],
    [1, 0],
  ],
  labels: ["even", "even", "odd", "odd"],
};

const query: operations["previewModel"]["parameters"]["query"] = {
  resolution: 20,
  predictions: true,
};
const { data: frame } = await api.POST("/v1/preview", {
  params: { query },
  body: { ...rows, kernel: "rbf" },
});
const regions: Schemas["Region"][] = frame?.boundary.regions ?? [];
const corner: number | undefined = regions[0]?.polygons[0]?.[0]?.[0]?.[0];
console.log(
  regions.map(({ label }) => label).join(),
  typeof corner,
  frame?.predictions?.labels.join(),
);

const { error } = await api.POST("/v1/models", { body: { ...rows, hard_margin: true } });
const problem: Schemas["Problem"] | undefined = error;
console.log(problem?.code);

await api.POST("/v1/models", { body: { ...rows, kernel: "rbf", alias: "typed" } });
const { data: issued } = await api.POST("/v1/tokens", { body: { model: "typed" } });
const { data: result } = await api.POST("/v1/models/{id}/predict", {
  params: { path: { id: "typed" }, query: { top_k: 1 } },
  headers: { Authorization: `Bearer ${issued?.token}` },
  body: { points: [[0, 1]] },
});
console.log(result?.top?.[0]?.[0]?.label);

export function mistakes() {
  // @ts-expect-error: there is no such kernel
  api.POST("/v1/models", { body: { ...rows, kernel: "sigmoid" } });
  // @ts-expect-error: the labels are missing
  api.POST("/v1/models", { body: { points: rows.points } });
  // @ts-expect-error: the ID is missing
  api.GET("/v1/models/{id}/boundary");
}
