# PIPELINE DEFINITION
# Name: vestige-arrival
# Description: Learn one batch from the inbox, then delete its raw data.
# Inputs:
#    accelerator: str [Default: '']
#    batch: str
#    image: str
#    settings: str [Default: '{}']
#    store: str [Default: '']
components:
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        scores:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: STRING
  comp-memorize:
    executorLabel: exec-memorize
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-mirror:
    executorLabel: exec-mirror
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        report:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
  comp-publish:
    executorLabel: exec-publish
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-replay:
    executorLabel: exec-replay
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-retain:
    executorLabel: exec-retain
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-solve:
    executorLabel: exec-solve
    inputDefinitions:
      parameters:
        manifest:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-validate:
    executorLabel: exec-validate
    inputDefinitions:
      parameters:
        batch:
          parameterType: STRING
        settings:
          parameterType: STRING
        store:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(store: str, settings: str, manifest: str, scores: dsl.Output[dsl.Metrics])\
          \ -> str:\n    \"\"\"Estimate the model's score on every task so far. Only\
          \ their mean leaves the store.\"\"\"\n    from vestige.kubeflow.pod import\
          \ Pod\n\n    pod = Pod(store, settings)\n    manifest = pod.run(\"evaluate\"\
          , manifest)\n    scores.metadata.update(pod.metrics(manifest))\n    return\
          \ manifest\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-memorize:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - memorize
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef memorize(store: str, settings: str, manifest: str) -> str:\n\
          \    \"\"\"Fit the batch's memory, score it on held-out windows and audit\
          \ its privacy.\"\"\"\n    from vestige.kubeflow.pod import Pod\n\n    return\
          \ Pod(store, settings).run(\"memorize\", manifest)\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-mirror:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - mirror
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef mirror(store: str, settings: str, manifest: str, report: dsl.Output[dsl.Markdown])\
          \ -> None:\n    \"\"\"Bring MLflow up to date from the store, and report\
          \ the run's outcome.\"\"\"\n    from pathlib import Path\n\n    from vestige.kubeflow.pod\
          \ import Pod\n\n    Path(report.path).write_text(Pod(store, settings).finish(\"\
          mirror\", manifest), \"utf-8\")\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          cpuRequest: 0.5
          memoryLimit: 8.589934592
          memoryRequest: 1.073741824
          resourceCpuRequest: 500m
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 1Gi
    exec-publish:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - publish
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef publish(store: str, settings: str, manifest: str) -> str:\n \
          \   \"\"\"Pass the gate, and commit the memory with the new version.\"\"\
          \"\n    from vestige.kubeflow.pod import Pod\n\n    return Pod(store, settings).run(\"\
          publish\", manifest)\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-replay:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - replay
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef replay(store: str, settings: str, manifest: str) -> str:\n  \
          \  \"\"\"Draw samples from every memory, each labelled by its own labeller.\"\
          \"\"\n    from vestige.kubeflow.pod import Pod\n\n    return Pod(store,\
          \ settings).run(\"replay\", manifest)\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-retain:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - retain
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef retain(store: str, settings: str, manifest: str) -> str:\n  \
          \  \"\"\"Read the memory back, delete the raw data and write the receipt.\"\
          \"\"\n    from vestige.kubeflow.pod import Pod\n\n    return Pod(store,\
          \ settings).run(\"retain\", manifest)\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          cpuRequest: 0.5
          memoryLimit: 8.589934592
          memoryRequest: 1.073741824
          resourceCpuRequest: 500m
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 1Gi
    exec-solve:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - solve
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef solve(store: str, settings: str, manifest: str) -> str:\n   \
          \ \"\"\"Train the model on the samples.\"\"\"\n    from vestige.kubeflow.pod\
          \ import Pod\n\n    return Pod(store, settings).run(\"solve\", manifest)\n\
          \n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-validate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - validate
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef validate(store: str, settings: str, batch: str) -> str:\n   \
          \ \"\"\"Check a batch in the inbox against what the memories know.\"\"\"\
          \n    from vestige.kubeflow.pod import Pod\n\n    return Pod(store, settings).start(\"\
          validate\", batch)\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          cpuRequest: 0.5
          memoryLimit: 8.589934592
          memoryRequest: 1.073741824
          resourceCpuRequest: 500m
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 1Gi
pipelineInfo:
  description: Learn one batch from the inbox, then delete its raw data.
  name: vestige-arrival
root:
  dag:
    tasks:
      evaluate:
        cachingOptions: {}
        componentRef:
          name: comp-evaluate
        dependentTasks:
        - solve
        inputs:
          parameters:
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: solve
            pipelinechannel--accelerator:
              componentInputParameter: accelerator
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: evaluate
      memorize:
        cachingOptions: {}
        componentRef:
          name: comp-memorize
        dependentTasks:
        - validate
        inputs:
          parameters:
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: validate
            pipelinechannel--accelerator:
              componentInputParameter: accelerator
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: memorize
      mirror:
        cachingOptions: {}
        componentRef:
          name: comp-mirror
        dependentTasks:
        - retain
        inputs:
          parameters:
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: retain
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: mirror
      publish:
        cachingOptions: {}
        componentRef:
          name: comp-publish
        dependentTasks:
        - evaluate
        inputs:
          parameters:
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: evaluate
            pipelinechannel--accelerator:
              componentInputParameter: accelerator
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: publish
      replay:
        cachingOptions: {}
        componentRef:
          name: comp-replay
        dependentTasks:
        - memorize
        inputs:
          parameters:
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: memorize
            pipelinechannel--accelerator:
              componentInputParameter: accelerator
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: replay
      retain:
        cachingOptions: {}
        componentRef:
          name: comp-retain
        dependentTasks:
        - publish
        inputs:
          parameters:
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: publish
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: retain
      solve:
        cachingOptions: {}
        componentRef:
          name: comp-solve
        dependentTasks:
        - replay
        inputs:
          parameters:
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--accelerator'']}}'
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            manifest:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: replay
            pipelinechannel--accelerator:
              componentInputParameter: accelerator
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: solve
      validate:
        cachingOptions: {}
        componentRef:
          name: comp-validate
        inputs:
          parameters:
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
            batch:
              componentInputParameter: batch
            pipelinechannel--image:
              componentInputParameter: image
            settings:
              componentInputParameter: settings
            store:
              componentInputParameter: store
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 4.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: validate
  inputDefinitions:
    parameters:
      accelerator:
        defaultValue: ''
        description: A resource such as nvidia.com/gpu, if compute.device is cuda.
        isOptional: true
        parameterType: STRING
      batch:
        description: The batch's ID, as `vestige status` shows it.
        parameterType: STRING
      image:
        description: The image that `make image` built.
        parameterType: STRING
      settings:
        defaultValue: '{}'
        description: Changes to the store's settings, as JSON.
        isOptional: true
        parameterType: STRING
      store:
        defaultValue: ''
        description: The store's address. Empty means VESTIGE_STORE in the ConfigMap
          `vestige`.
        isOptional: true
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-evaluate:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-memorize:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-mirror:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-publish:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-replay:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-retain:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-solve:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
        exec-validate:
          configMapAsEnv:
          - configMapName: vestige
            configMapNameParameter:
              runtimeValue:
                constant: vestige
            keyToEnv:
            - configMapKey: VESTIGE_STORE
              envVar: VESTIGE_STORE
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            - configMapKey: AWS_ENDPOINT_URL
              envVar: AWS_ENDPOINT_URL
            - configMapKey: AWS_DEFAULT_REGION
              envVar: AWS_DEFAULT_REGION
            optional: false
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: false
            secretName: vestige-s3
            secretNameParameter:
              runtimeValue:
                constant: vestige-s3
    pipelineConfig:
      activeDeadlineSeconds: 86400
