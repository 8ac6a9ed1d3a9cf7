"""Calls a model with KServe's REST client, and prints what came back.

KServe pins other versions than the service does, so this runs in an environment of its own.
"""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def infer(client, url, model, points, binary):
    tensor = InferInput("points", list(points.shape), "FP64")
    tensor.set_data_from_numpy(points, binary_data=binary)
    parameters = {"binary_data_output": binary}
    request = InferRequest(model, [tensor], request_id="7", parameters=parameters)
    response = await client.infer(url, request, model)
    outputs = {output.name: output.as_numpy().tolist() for output in response.outputs}
    return outputs | {"id": response.id}


async def main(url, points, models):
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        return {
            "live": await client.is_server_live(url),
            "ready": await client.is_server_ready(url),
            "models_ready": [await client.is_model_ready(url, name) for name in [*models, "none"]],
            "json": [await infer(client, url, name, points, False) for name in models],
            "binary": [await infer(client, url, name, points, True) for name in models],
        }


if __name__ == "__main__":
    url, points, *models = sys.argv[1:]
    results = asyncio.run(main(url, np.array(json.loads(points), float), models))
    print(json.dumps(results, default=bytes.decode))
